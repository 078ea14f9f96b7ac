"""Time a forward and a backward pass in PyTorch, with matstack and with torch.linalg."""

import argparse
import time

import torch

import matstack as ms

FUNCTIONS = ["solve", "svd", "eigh"]
# (n, count)
STACKS = {
    "cpu": [(3, 100_000), (8, 20_000)],
    "cuda": [(3, 25_000), (3, 1_000_000), (8, 25_000), (8, 200_000), (8, 1_000_000)],
}
SECONDS_PER_CELL = 0.1
# On a GPU, torch's eigh fails on much longer stacks, so it gets them in pieces.
LONGEST_TORCH_EIGH = 25_000


def operands(function, count, n, dtype, device):
    a = torch.randn(count, n, n, dtype=dtype, device=device)
    if function == "solve":
        return a + n * torch.eye(n, device=device), torch.randn_like(a[..., :1].contiguous())
    return (a + a.mH,) if function == "eigh" else (a,)


def both_passes(function, point):
    """Every result gets a gradient that does not depend on the phases of vectors."""

    def results():
        found = function(*point)
        return found if isinstance(found, tuple) else (found,)

    gradients = [x.detach() * torch.rand_like(x.real) for x in results()]
    return lambda: torch.autograd.grad(results(), point, gradients)


def best_seconds(step, device):
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    times = []
    while len(times) < 3 or sum(times) < SECONDS_PER_CELL:
        wait()
        start = time.perf_counter()
        step()
        wait()
        times.append(time.perf_counter() - start)
    return min(times)


def seconds(function, point, device):
    is_limited = function is torch.linalg.eigh and device == "cuda"
    pieces = (
        zip(*(x.split(LONGEST_TORCH_EIGH) for x in point), strict=True) if is_limited else [point]
    )
    steps = [both_passes(function, [x.detach().requires_grad_() for x in p]) for p in pieces]
    return best_seconds(lambda: [step() for step in steps], device)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(STACKS), default="cpu")
    parser.add_argument(
        "--dtypes", nargs="+", default=["float32", "float64", "complex64", "complex128"]
    )
    parser.add_argument("--functions", nargs="+", choices=FUNCTIONS, default=FUNCTIONS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the stacks' lengths")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    print("| Function | Type | Stack | matstack, ms | PyTorch, ms | Speed-up |")
    print("|---|---|---|---|---|---|")
    for function in arguments.functions:
        for dtype in arguments.dtypes:
            for n, length in STACKS[arguments.device]:
                count = max(1, round(length * arguments.scale))
                point = operands(function, count, n, getattr(torch, dtype), arguments.device)
                ours, theirs = (
                    seconds(getattr(library, function), point, arguments.device)
                    for library in (ms, torch.linalg)
                )
                times = f"{ours * 1e3:.2f} | {theirs * 1e3:.2f} | {theirs / ours:.1f}"
                print(f"| {function} | {dtype} | {count} of {n}x{n} | {times} |", flush=True)


if __name__ == "__main__":
    main()
