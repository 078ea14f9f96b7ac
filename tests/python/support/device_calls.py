"""Builds device_calls.cu for the host or, through CuPy, for the GPU, and calls it on stacks."""

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import matstack as ms
from support.matrices import CLEAR_RTOL
from support.nvrtc import compile_to_cubin

SOURCE = Path(__file__).with_suffix(".cu")
ELEMENTS = {
    "float32": "float",
    "float64": "double",
    "complex64": "matstack::device::Complex<float>",
    "complex128": "matstack::device::Complex<double>",
}
SIDES = 3


def options_for(dtype, shape, threads):
    values = {"ELEMENT": ELEMENTS[dtype], "ROWS": shape[0], "COLS": shape[1], "THREADS": threads}
    defines = [f"-D{name}={value}" for name, value in {**values, "RTOL": CLEAR_RTOL}.items()]
    return ["-std=c++20", f"-I{ms.get_include()}", *defines]


@functools.cache
def _on_host(dtype, shape):
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/calls.so"
        flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-x", "c++"]
        compiler = os.environ.get("CXX", "c++")
        command = [compiler, *options_for(dtype, shape, 1), *flags, SOURCE, "-o", library]
        subprocess.run(command, check=True)
        return ctypes.CDLL(library)


@functools.cache
def _on_gpu(dtype, shape, threads):
    import cupy

    # CuPy's own compilation would flush subnormal numbers.
    card = f"-arch=sm_{cupy.cuda.Device().compute_capability}"
    module = cupy.cuda.Module()
    module.load(
        compile_to_cubin(SOURCE.read_text("utf-8"), [*options_for(dtype, shape, threads), card])
    )
    return module


def _result_shapes(function, m, n):
    """Of first, second and values, and the order in which the function gives them."""
    k = min(m, n)
    return {
        "qr": {"first": (m, k), "second": (k, n)},
        "svd": {"first": (m, k), "values": (k,), "second": (k, n)},
        "polar": {"first": (m, n), "second": (n, n)},
        "eigh": {"values": (n,), "first": (n, n)},
        "lstsq": {"first": (n, SIDES), "ranks": ()},
        "det": {"first": ()},
        "inv": {"first": (n, n)},
        "cholesky": {"first": (n, n)},
    }.get(function, {"first": (n, SIDES)})


def call(threads, function, a, b=None):
    """(results, statuses). `threads` is None for the host."""
    count, *shape = a.shape
    types = {"values": a.real.dtype, "ranks": np.int32}
    shapes = _result_shapes(function, *shape)
    arrays = dict.fromkeys(("a", "b", "first", "second", "values", "ranks", "statuses"))
    arrays |= {
        name: np.full((count, *core), 7, types.get(name, a.dtype)) for name, core in shapes.items()
    }
    arrays |= {"a": a, "b": b, "statuses": np.zeros(count, np.int32)}
    given = {name: np.ascontiguousarray(x) for name, x in arrays.items() if x is not None}

    if threads is None:
        addresses = np.array([given[x].ctypes.data if x in given else 0 for x in arrays], np.uint64)
        _on_host(a.dtype.name, tuple(shape))[f"run_{function}"](addresses.ctypes, count)
    else:
        import cupy

        there = {name: cupy.asarray(x) for name, x in given.items()}
        addresses = np.array([there[x].data.ptr if x in there else 0 for x in arrays], np.uint64)
        kernel = _on_gpu(a.dtype.name, tuple(shape), threads).get_function(f"run_{function}")
        blocks = -(-(count * 3 // 2 + 2) * threads // 32)
        kernel((blocks,), (32,), (addresses.view(f"V{addresses.nbytes}"), np.int32(count)))
        given = {name: x.get() for name, x in there.items()}
    return tuple(given[name] for name in shapes), given["statuses"]
