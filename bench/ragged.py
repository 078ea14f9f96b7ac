"""Time packed matrices of mixed sizes beside uniform stacks, padding and a loop in PyTorch."""

import argparse
import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

import matstack as ms

FUNCTIONS = ("solve", "inv", "cholesky", "eigh", "svd")
LEAST_ORDER, MOST_ORDER = 2, 32
# The two slow ways are timed on this many members, and scaled up.
PADDED_ON_CPU, LOOPED = 4096, 200


class Operands:
    """The same positive definite matrices, with a right-hand side each, in every form."""

    def __init__(self, members: int, dtype: torch.dtype, device: str) -> None:
        orders = np.random.default_rng(0).integers(LEAST_ORDER, MOST_ORDER + 1, members)
        make: dict[str, Any] = {"dtype": dtype, "device": device}
        kept = members if device == "cuda" else min(members, PADDED_ON_CPU)
        padded = torch.eye(MOST_ORDER, **make).repeat(kept, 1, 1)
        data = torch.empty(int((orders**2).sum()), **make)
        offsets = np.cumsum(orders**2) - orders**2
        stacks = []
        for n in np.unique(orders).tolist():
            chosen = np.flatnonzero(orders == n)
            x = torch.randn(len(chosen), n, n, **make)
            a = x @ x.mT + n * torch.eye(n, **make)
            starts = torch.tensor(offsets[chosen], device=device)
            data[starts[:, None] + torch.arange(n * n, device=device)] = a.flatten(1)
            early = chosen[chosen < kept]
            padded[early, :n, :n] = a[: len(early)]
            stacks.append((a, torch.ones(len(a), n, 1, **make)))

        # On the CPU, NumPy's results get huge pages, and so leave more of the time to the work.
        def native(x: torch.Tensor) -> Any:
            return x if x.is_cuda else x.numpy()

        sides = native(torch.ones(int(orders.sum()), **make))
        shapes = np.stack([orders, orders], axis=1)
        start = time.perf_counter()
        batch = ms.Ragged.packed(native(data), shapes)
        self.grouping_seconds = time.perf_counter() - start
        self.ragged = [(batch, ms.Ragged.packed(sides, orders))]
        self.stacks = [(native(a), native(b)) for a, b in stacks]
        self.padded = [(native(padded), native(torch.ones(kept, MOST_ORDER, 1, **make)))]
        singles = [torch.as_tensor(batch[i]) for i in range(min(members, LOOPED))]
        self.singles = [(a, torch.ones(len(a), 1, **make)) for a in singles]


def seconds(library: Any, name: str, calls: Sequence[tuple[Any, ...]], device: str) -> float:
    """Time the calls, whose results all live to the end. Nothing of matstack's waits before it."""
    function: Callable[..., Any] = getattr(library, name)
    if library is ms:
        function = functools.partial(function, check=False)
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    # One thread's processor time leaves out the turns of other programs.
    clock = time.thread_time if device == "cpu" and ms.get_num_threads() == 1 else time.perf_counter
    wait()
    start = clock()
    results = [function(*operands[: 2 if name == "solve" else 1]) for operands in calls]
    wait()
    elapsed = clock() - start
    del results
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--members", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--ops", nargs="+", choices=FUNCTIONS, default=FUNCTIONS)
    arguments = parser.parse_args()
    members, device = arguments.members, arguments.device
    ms.set_num_threads(arguments.threads)
    torch.set_num_threads(arguments.threads)

    print("| Function | Type | `Ragged`, ms | Stacks, ms | Ratio | Padded, ms | PyTorch loop, ms |")
    print("|---|---|---|---|---|---|---|")
    for dtype in ("float32", "float64"):
        given = Operands(members, getattr(torch, dtype), device)
        ways: list[tuple[Any, Any, float]] = [
            (ms, given.ragged, 1),
            (ms, given.stacks, 1),
            (ms, given.padded, members / len(given.padded[0][0])),
            (torch.linalg, given.singles, members / len(given.singles)),
        ]
        for name in arguments.ops:
            best = [math.inf] * len(ways)
            # Taking turns spreads any noise over all the ways.
            for _ in range(arguments.repeats):
                for i, (library, calls, scale) in enumerate(ways):
                    best[i] = min(best[i], 1e3 * scale * seconds(library, name, calls, device))
            ragged, stacks, padded, loop = best
            cells = f"{ragged:,.2f} | {stacks:,.2f} | {ragged / stacks:.2f} | {padded:,.2f}"
            print(f"| `{name}` | {dtype} | {cells} | {loop:,.0f} |", flush=True)
    print(f"\nRagged.packed took {1e3 * given.grouping_seconds:.1f} ms.")


if __name__ == "__main__":
    main()
