"""Time a forward and a backward pass in PyTorch, with matstack and with torch.linalg."""

import argparse

import torch

import matstack as ms
from matstack._bench.operands import make_operands
from matstack._bench.problems import DTYPES
from matstack._bench.timer import fastest

from .markdown import print_header, print_row

FUNCTIONS = ["matmul", "solve", "svd", "eigh"]
# (n, count)
STACKS = {
    "cpu": [(3, 64), (3, 100_000), (8, 20_000)],
    "cuda": [(3, 64), (3, 25_000), (3, 1_000_000), (8, 25_000), (8, 200_000)],
}
SECONDS_PER_CELL = 0.1
# On a GPU, torch's eigh fails on much longer stacks, so it gets them in pieces.
LONGEST_TORCH_EIGH = 25_000


def both_passes(function, point):
    """Every result gets a gradient that does not depend on the phases of vectors."""

    def results():
        found = function(*point)
        return found if isinstance(found, tuple) else (found,)

    gradients = [x.detach() * torch.rand_like(x.real) for x in results()]
    return lambda: torch.autograd.grad(results(), point, gradients)


def seconds(function, point, device):
    is_limited = function is torch.linalg.eigh and device == "cuda"
    pieces = (
        zip(*(x.split(LONGEST_TORCH_EIGH) for x in point), strict=True) if is_limited else [point]
    )
    steps = [both_passes(function, [x.detach().requires_grad_() for x in p]) for p in pieces]
    wait = getattr(torch, device).synchronize
    wait()
    return fastest(
        [lambda: ([step() for step in steps], wait())], 3, least_seconds=SECONDS_PER_CELL
    )[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(STACKS), default="cpu")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=["float32", "complex128"])
    parser.add_argument("--functions", nargs="+", choices=FUNCTIONS, default=FUNCTIONS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the stacks' lengths")
    arguments = parser.parse_args()

    def to_device(array):
        return torch.from_numpy(array).to(arguments.device)

    torch.manual_seed(0)
    print_header("Function", "Type", "Matrices", "n", "matstack, ms", "PyTorch, ms")
    for function in arguments.functions:
        for dtype in arguments.dtypes:
            for n, length in STACKS[arguments.device]:
                count = max(1, round(length * arguments.scale))
                point = make_operands(function, dtype, count, n, from_numpy=to_device)
                ours, theirs = (
                    seconds(getattr(library, function), point, arguments.device)
                    for library in (ms, torch.linalg)
                )
                print_row(function, dtype, count, n, 1e3 * ours, 1e3 * theirs)


if __name__ == "__main__":
    main()
