"""What the examples share: their options, and a timed check against NumPy or PyTorch."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

import matstack as ms

REPEATS = 3


def parse_arguments(description, *, count, counted, file_holds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("file", nargs="?", type=Path, help=f"a .npy of {file_holds}")
    parser.add_argument("--count", type=int, default=count, help=f"{counted} to generate instead")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("--count must be at least 1")
    return arguments


def load(file, dtype, axes):
    """Read an array that has the named axes."""
    try:
        with file.open("rb") as stream:
            array = np.lib.format.read_array(stream).astype(dtype, casting="same_kind")
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"error: cannot read {file}: {error}")
    if array.ndim != len(axes) or array.size == 0:
        sys.exit(f"error: {file} has shape {array.shape}, expected ({', '.join(axes)})")
    return array


def compare(with_matstack, plain, arrays, *, device, tolerance, in_torch=False):
    """Time `with_matstack(*arrays)` and `plain(library, *arrays)`. Return the first result."""
    library, wait = np, lambda: None
    if device == "cuda":
        library = _torch_with_cuda()
        wait = library.cuda.synchronize
    elif in_torch:
        library = import_torch()
    if library is not np:
        arrays = [library.as_tensor(array, device=device) for array in arrays]
    try:
        result, seconds = _timed(lambda: with_matstack(*arrays), wait)
    except ms.LinAlgError as error:
        sys.exit(f"error: {error}")
    expected, plain_seconds = _timed(lambda: plain(library, *arrays), wait)

    difference = float(abs(result - expected).max() / abs(expected).max())
    print(f"matstack on {device}: {seconds * 1e3:.2f} ms")
    print(f"{library.__name__} on {device}: {plain_seconds * 1e3:.2f} ms")
    print(f"speed-up: {plain_seconds / seconds:.1f}")
    print(f"relative difference: {difference:.1e}")
    if not difference <= tolerance:
        sys.exit("error: the two results disagree")
    return result if library is np else result.numpy(force=True)


def complex_noise(rng, *shape):
    """Of unit power."""
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def import_torch():
    try:
        import torch
    except ImportError:
        sys.exit("error: this needs PyTorch")
    return torch


def _timed(function, wait):
    best = np.inf
    for _ in range(REPEATS):
        wait()
        start = time.perf_counter()
        result = function()
        wait()
        best = min(best, time.perf_counter() - start)
    return result, best


def _torch_with_cuda():
    torch = import_torch()
    if not (torch.cuda.is_available() and ms.show_config(mode="dicts")["cuda_devices"]):
        sys.exit("error: --device cuda needs a GPU, and PyTorch and matstack built with CUDA")
    return torch
