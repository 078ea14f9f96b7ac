"""Finite-element stresses in one CuPy kernel, through <matstack/device.h>, beside batched calls."""

import argparse
import sys
from pathlib import Path

import cupy as cp
from cupyx.profiler import benchmark

import matstack as ms

MU, LAMBDA = 80.0, 120.0
THREADS = 128

kernel = cp.RawKernel(
    '#include "element_stresses.cuh"',
    "element_stresses",
    options=("-std=c++20", f"-I{ms.get_include()}", f"-I{Path(__file__).resolve().parent}"),
)


def in_one_kernel(rest: cp.ndarray, deformed: cp.ndarray) -> cp.ndarray:
    count = len(rest)
    stresses, statuses = cp.empty_like(rest), cp.empty(count, cp.int32)
    arguments = (rest, deformed, MU, LAMBDA, cp.int32(count), stresses, statuses)
    kernel((-(-count // THREADS),), (THREADS,), arguments)
    return stresses


def by_batched_calls(rest: cp.ndarray, deformed: cp.ndarray) -> cp.ndarray:
    gradient = ms.matmul(deformed, ms.inv(rest, check=False))
    rotation, stretch = ms.polar(gradient, rotation=True, check=False)
    dilation = cp.trace(stretch, axis1=1, axis2=2)[:, None, None] - 3
    return 2 * MU * (gradient - rotation) + LAMBDA * dilation * rotation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=1_000_000)
    shape = (parser.parse_args().elements, 3, 3)
    rng = cp.random.default_rng(0)
    rest, deformed = (cp.eye(3) + jitter * (2 * rng.random(shape) - 1) for jitter in (0.2, 0.4))

    difference = float(abs(in_one_kernel(rest, deformed) - by_batched_calls(rest, deformed)).max())
    print(f"Largest difference, over the shear modulus: {difference / MU:.1e}")
    for function in (in_one_kernel, by_batched_calls):
        seconds = benchmark(function, (rest, deformed), n_repeat=20).gpu_times.min()
        print(f"{function.__name__}: {seconds * 1e3:.3f} ms")
    if not difference < 1e-11 * MU:
        sys.exit("The two do not agree.")


if __name__ == "__main__":
    main()
