"""Solve, invert and decompose stacks of matrices on each device, beside NumPy."""

import argparse
import sys
import time

import numpy as np

import matstack as ms

STACKS = [(3, 100_000), (8, 10_000), (32, 400)]
DTYPES = ["float32", "float64", "complex128"]


class Cpu:
    name = "cpu"

    def put(self, array):
        return array

    def get(self, array):
        return array

    def wait(self):
        pass


class Cuda:
    name = "cuda"

    def __init__(self):
        import torch

        self.torch = torch

    def put(self, array):
        return self.torch.from_numpy(array).cuda()

    def get(self, tensor):
        return tensor.cpu().numpy()

    def wait(self):
        self.torch.cuda.synchronize()


def find_devices():
    if not ms.show_config(mode="dicts")["cuda_devices"]:
        return [Cpu()]
    try:
        gpu = Cuda()
    except ImportError:
        gpu = None
    if gpu is None or not gpu.torch.cuda.is_available():
        print("Skipping the GPU: from Python, its arrays need PyTorch with CUDA.")
        return [Cpu()]
    return [Cpu(), gpu]


def residual(left, right, product):
    """The largest backward error of `left @ right = product` in the stack."""
    norm = np.linalg.matrix_norm
    return (norm(left @ right - product) / (norm(left) * norm(right))).max()


# For each function: its arguments, and the residual of its results.
JOBS = {
    "solve": (lambda a, b: (a, b), lambda a, b, x: residual(a, x, b)),
    "inv": (lambda a, b: (a,), lambda a, x: residual(a, x, np.eye(a.shape[-1]))),
    "svd": (lambda a, b: (a,), lambda a, u, s, vh: residual(u * s[..., None, :], vh, a)),
}


def random_stack(rng, shape, dtype):
    real, imag = rng.standard_normal((2, *shape))
    return (real + 1j * imag if "complex" in dtype else real).astype(dtype)


def best_time(function, arguments, device, repeats):
    """Return the least seconds that a call took, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments)
        device.wait()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def compare(function, a, b, devices):
    """Print a row for each device, and return whether all were as accurate as promised."""
    choose_arguments, measure = JOBS[function]
    arguments = choose_arguments(a, b)
    count, n, _ = a.shape
    numpy_seconds, _ = best_time(getattr(np.linalg, function), arguments, Cpu(), repeats=2)
    errors = []
    for device in devices:
        placed = [device.put(argument) for argument in arguments]
        seconds, result = best_time(getattr(ms, function), placed, device, repeats=5)
        results = result if isinstance(result, tuple) else (result,)
        errors.append(measure(*arguments, *map(device.get, results)))
        print(
            f"{function:6}{a.dtype.name:11}{f'{count} x {n}x{n}':>14}  {device.name:7}"
            f"{errors[-1]:9.1e}{seconds * 1e3:12.3f}{numpy_seconds * 1e3:10.1f}"
            f"{numpy_seconds / seconds:9.1f}x"
        )
    return all(error < 30 * n * np.finfo(a.dtype).eps for error in errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the stacks' lengths")
    scale = parser.parse_args().scale

    ms.show_config()
    devices = find_devices()
    print(
        f"\n{'':17}{'stack':>14}  {'device':7}{'residual':>9}{'matstack ms':>12}{'NumPy ms':>10}"
        f"{'speed-up':>10}"
    )
    rng = np.random.default_rng(0)
    accurate = True
    for function in JOBS:
        for dtype in DTYPES:
            for n, length in STACKS:
                count = max(1, round(length * scale))
                a, b = (random_stack(rng, (count, n, columns), dtype) for columns in (n, 1))
                accurate &= compare(function, a, b, devices)
    if not accurate:
        sys.exit("A residual is above 30 n eps.")


if __name__ == "__main__":
    main()
