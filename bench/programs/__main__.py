"""Time programs on other libraries, unchanged, with and without matstack.accelerate().

    cpu:   pip install dipy nara_wpe kornia roma simdkalman pyriemann gpytorch pyroomacoustics \\
               scikit-learn "pythtb<2"
    cuda:  pip install torchaudio gpytorch botorch roma kornia geoopt

Plain and accelerated runs take turns, and the fastest of each counts. Imports and the making of
the input are not timed. It stops if the results differ.
"""

import argparse
import contextlib
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

import matstack as ms
from matstack._bench.timer import fastest

from ..markdown import print_header, print_row
from . import cpu, gpu

# The name, the call and the tolerance.
Program = tuple[str, Callable[[], Any], float]


def programs(device: str) -> Iterator[Program]:
    if device == "cpu":
        for name, (make, tolerance) in cpu.PROGRAMS.items():
            torch.manual_seed(0)
            yield name, make(np.random.default_rng(0)), tolerance
    else:
        for name, make in gpu.PROGRAMS.items():
            torch.manual_seed(0)
            with torch.device(device):
                run = make()
            yield name, run, 1e-4


def agree(expected: Any, found: Any, tolerance: float) -> bool:
    if isinstance(expected, tuple):
        return all(agree(*pair, tolerance) for pair in zip(expected, found, strict=True))
    expected, found = torch.as_tensor(expected), torch.as_tensor(found)
    return bool((found - expected).norm() <= tolerance * expected.norm())


def seconds(run: Callable[[], Any], device: str) -> list[float]:
    """Plain, and accelerated. A GPU's programs are short, so each turn has several runs."""
    wait, runs = getattr(torch, device).synchronize, 6 if device == "cuda" else 1
    best = [math.inf, math.inf]
    for _ in range(5):
        for side, context in enumerate((contextlib.nullcontext, ms.accelerate)):
            with context():
                best[side] = min(best[side], *fastest([lambda: (run(), wait())], runs))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    warnings.simplefilter("ignore")
    print_header("Program", "Plain, ms", "Accelerated, ms", "Calls taken", "Declined")
    for name, run, tolerance in programs(device):
        expected = run()
        with ms.accelerate() as report:
            found = run()
        if not agree(expected, found, tolerance):
            raise SystemExit(f"{name}: the results differ")
        plain, fast = seconds(run, device)
        print_row(name, 1e3 * plain, 1e3 * fast, report.taken.total(), report.declined.total())


if __name__ == "__main__":
    main()
