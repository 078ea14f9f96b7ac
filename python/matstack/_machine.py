"""Names the processor, the LAPACK and the GPUs that matstack runs on."""

import ctypes
import os
import platform
import re
from pathlib import Path

from matstack._config import show_config


def processor_name() -> str:
    # Linux names no model on ARM.
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def lapack_name() -> str:
    """The file says more than SciPy's own record, which under conda names only an interface."""
    import scipy
    from scipy.linalg import cython_lapack

    built_for = scipy.show_config(mode="dicts")["Build Dependencies"]["lapack"]
    name = f"SciPy {scipy.__version__}'s, built for {built_for['name']} {built_for['version']}"
    library = ctypes.CDLL(cython_lapack.__file__)
    for symbol in ("dgetrf_", "dgetrf_64_", "scipy_dgetrf_", "scipy_dgetrf_64_"):
        if hasattr(library, symbol):
            # A Dl_info, whose first field is the file's path.
            place = (ctypes.c_char_p * 4)()
            ctypes.CDLL(None).dladdr(getattr(library, symbol), place)
            file = Path(os.fsdecode(place[0] or b"")).resolve()
            return f"{name} and running on {file.name}"
    return name


def gpu_names() -> list[str]:
    """In CUDA's order, which nvidia-smi does not follow."""
    names = []
    for index in range(show_config(mode="dicts")["cuda_devices"]):
        driver = ctypes.CDLL("libcuda.so.1")
        device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
        error = (
            driver.cuInit(0)
            or driver.cuDeviceGet(ctypes.byref(device), index)
            or driver.cuDeviceGetName(name, len(name), device)
        )
        names.append(f"a GPU that gave CUDA error {error}" if error else name.value.decode())
    return names
