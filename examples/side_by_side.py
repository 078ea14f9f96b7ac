"""What the examples share: their options, and a timed check against NumPy, PyTorch or JAX."""

import argparse
import functools
import os
import sys
import time
from pathlib import Path

import numpy as np

import matstack as ms

REPEATS = 5


def add_timing_options(parser):
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--jax", action="store_true", help="also time the plain code under jax.jit")


def parse_arguments(description, *, count, counted, file_holds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("file", nargs="?", type=Path, help=f"a .npy of {file_holds}")
    parser.add_argument("--count", type=int, default=count, help=f"{counted} to generate instead")
    add_timing_options(parser)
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


def compare(with_matstack, plain, arrays, options, *, tolerance, in_torch=False):
    """Time `with_matstack(*arrays)` and `plain(library, *arrays)`. Return the first result."""
    device, library, wait, placed = options.device, np, lambda: None, arrays
    if device == "cuda":
        library = _torch_with_cuda()
        wait = library.cuda.synchronize
    elif in_torch:
        library = import_torch()
    if library is not np:
        placed = [library.as_tensor(array, device=device) for array in arrays]
    try:
        result, seconds = _timed(lambda: with_matstack(*placed), wait)
    except ms.LinAlgError as error:
        sys.exit(f"error: {error}")
    print(f"matstack on {device}: {seconds * 1e3:.2f} ms")

    peers = {library.__name__: _timed(lambda: plain(library, *placed), wait)}
    if options.jax:
        peers["jax.jit"] = _timed_in_jax(plain, arrays, device)
    result = _on_host(result)
    for name, (found, peer_seconds) in peers.items():
        expected = _on_host(found)
        difference = abs(result - expected).max() / max(abs(expected).max(), sys.float_info.min)
        print(f"{name} on {device}: {peer_seconds * 1e3:.2f} ms")
        print(f"  speed-up: {peer_seconds / seconds:.1f}")
        print(f"  relative difference: {difference:.1e}")
        if not difference <= tolerance:
            sys.exit("error: the results disagree")
    return result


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


def _timed_in_jax(plain, arrays, device):
    # By default JAX takes most of a GPU's memory, and rounds float32 products to TF32.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        import jax
    except ImportError:
        sys.exit("error: --jax needs JAX")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")
    placed = jax.device_put(arrays, jax.devices(device)[0])
    compiled = jax.jit(functools.partial(plain, jax.numpy))
    return _timed(lambda: compiled(*placed).block_until_ready(), lambda: None)


def _on_host(array):
    return array.numpy(force=True) if hasattr(array, "numpy") else np.asarray(array)


def _torch_with_cuda():
    torch = import_torch()
    if not (torch.cuda.is_available() and ms.show_config(mode="dicts")["cuda_devices"]):
        sys.exit("error: --device cuda needs a GPU, and PyTorch and matstack built with CUDA")
    return torch
