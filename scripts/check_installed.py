"""Check the matstack that pip has installed, in ways that the demo does not."""

import argparse
import importlib.metadata
import sys
import sysconfig
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

import matstack as ms
from matstack import _native
from matstack._adapters.numpy import NumpyAdapter
from matstack._fusion.runner import engine_for

# Large enough for LAPACK and cuSOLVER.
LARGE = np.eye(1500) + 1


def require_error(kind: type[Exception], words: str, call: Callable[[], object]) -> None:
    try:
        call()
    except kind as error:
        if words not in str(error):
            raise
        print(f"{kind.__name__}, as it should be: {error}")
    else:
        sys.exit(f"Expected a {kind.__name__} that says {words!r}.")


def invert_on_absent_gpu() -> None:
    """No array library makes an array on a GPU that is not there."""
    array = _native.borrow_memory(LARGE, LARGE.ctypes.data, LARGE.dtype, 999, (2, 2), (2, 1), False)
    _native.run("inv", [array], {}, 0, None, NumpyAdapter())


def copies_loaded(library: str) -> set[Path]:
    mappings = Path("/proc/self/maps").read_text().splitlines()
    return {Path(line.split(maxsplit=5)[5]) for line in mappings if f"/lib{library}.so" in line}


def require_loads_from_pip(library: str, call: Callable[[], object]) -> None:
    assert not copies_loaded(library), f"{library} is loaded already, so nothing would be shown"
    call()
    (path,) = copies_loaded(library)
    files = importlib.metadata.files("nvidia-" + library.replace("nvrtc", "cuda-nvrtc"))
    assert path in {Path(file.locate()).resolve() for file in files}, f"{path} is not pip's"
    print(f"Loaded {path}")


@ms.fuse
def square_and_solve(a, b):
    return ms.solve(a @ a, b)


def check_cpu() -> None:
    assert ms.__version__ == importlib.metadata.version("matstack")
    assert Path(ms.get_include(), "matstack/device.h").is_file()
    np.testing.assert_allclose(ms.solve(LARGE, LARGE.sum(1)), 1)
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert not sys._is_gil_enabled()
        print("The GIL is off.")


def check_without_back_end() -> None:
    assert not ms.show_config(mode="dicts")["cuda"]
    require_error(ValueError, "matstack[cuda13]", invert_on_absent_gpu)


def check_back_end() -> None:
    assert ms.show_config(mode="dicts")["cuda"]
    require_error(ValueError, "CUDA finds", invert_on_absent_gpu)
    _, traced, _ = square_and_solve._prepare((np.eye(3), np.eye(3)), {}, scans=False)
    require_loads_from_pip("nvrtc", lambda: engine_for(traced.program, on_gpu=True))


def check_gpu() -> None:
    """It uses CuPy, because PyTorch would load NVIDIA's libraries before matstack could."""
    check_back_end()
    import cupy

    def solve(a: np.ndarray) -> None:
        np.testing.assert_allclose(ms.solve(cupy.asarray(a), cupy.asarray(a.sum(1))).get(), 1)

    solve(LARGE[:3, :3].copy())
    require_loads_from_pip(
        "cublas", lambda: require_loads_from_pip("cusolver", lambda: solve(LARGE))
    )

    a = LARGE[:3, :3].copy()
    on_gpu = cupy.asarray(a)
    print(square_and_solve.explain(on_gpu, on_gpu))
    # If NVRTC failed, the call would warn and go step by step.
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(a @ a @ square_and_solve(on_gpu, on_gpu).get(), a)

    # The back end throws this one, so it has to cross from one library to the other.
    with cupy.cuda.Stream(non_blocking=True) as stream:
        out = cupy.empty_like(on_gpu)
        ms.inv(on_gpu, out=out)
        stream.begin_capture()
        require_error(RuntimeError, "graph capture forbids", lambda: ms.inv(on_gpu, out=out))
        stream.end_capture()


def main() -> None:
    checks = {"absent": check_without_back_end, "loaded": check_back_end, "gpu": check_gpu}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda-wheel", choices=checks, help="what to expect of the CUDA wheel")
    arguments = parser.parse_args()
    check_cpu()
    if arguments.cuda_wheel:
        checks[arguments.cuda_wheel]()


if __name__ == "__main__":
    main()
