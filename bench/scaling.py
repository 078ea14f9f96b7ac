"""How matstack's time on the CPU changes with size, batch, threads and instruction set."""

import argparse
import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

import matstack as ms
from matstack._bench import problems
from matstack._bench.operands import make_operands
from matstack._bench.problems import DTYPES, SIZES
from matstack._bench.timer import Call, fastest

OPS: tuple[str, ...] = problems.OPS
# So few are quick to draw, and enough for the lanes of a pack to differ.
operands = functools.partial(make_operands, most_distinct=48)


def call_of(module: Any, op: str, arrays: Sequence[Any]) -> Call:
    return functools.partial(getattr(module, op), *arrays)


def count_for(op: str, n: int) -> int:
    """Whole packs, for about a millisecond at the smaller sizes."""
    return 16 * max(1, (32 if op in ("svd", "eigh") else 128) * 64 // (n * n))


def steps() -> None:
    """The largest rise in the time per matrix from n to n + 1, for n from 8 to 160."""
    ms.set_num_threads(1)
    for op, dtype in itertools.product(OPS, DTYPES):

        def rises(sizes: range, rounds: int, op: str = op, dtype: str = dtype) -> list[float]:
            calls = [call_of(ms, op, operands(op, dtype, count_for(op, n), n)) for n in sizes]
            seconds = fastest(calls, rounds, clock=time.thread_time)
            each = [taken / count_for(op, n) for taken, n in zip(seconds, sizes, strict=True)]
            return [after / before for before, after in itertools.pairwise(each)]

        # One quick pass finds the suspects, which are then timed with care.
        rough = dict(zip(range(8, 160), rises(range(8, 161), 2), strict=True))
        suspects = sorted(rough, key=rough.__getitem__)[-6:]
        rise, n = max((rises(range(n, n + 2), 7)[0], n) for n in suspects)
        print(f"{op:8} {dtype:10} {rise:.2f}x from {n} to {n + 1}", flush=True)


def pin_threads() -> None:
    """Some virtual machines' schedulers would keep the pool on the caller's processor."""
    others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    ms.svd(*operands("svd", "float32", 10_000, 8))
    own = sorted(map(int, set(os.listdir("/proc/self/task")) - others))
    for thread, processor in zip(own, sorted(os.sched_getaffinity(0)), strict=False):
        os.sched_setaffinity(thread, [processor])


def threads() -> None:
    """The speed-up of all threads over one, and the cost of ten times the batch, in float32."""
    most = ms.get_num_threads()
    pin_threads()

    def with_threads(count: int, call: Call) -> Call:
        return lambda: (ms.set_num_threads(count), call())  # type: ignore[func-returns-value]

    for op, n in itertools.product(OPS, (8, 32, 128)):
        count = 10 * most * max(8, 50_000 // (n * n))
        arrays = operands(op, "float32", count, n)
        whole = call_of(ms, op, arrays)
        tenth = call_of(ms, op, tuple(array[: count // 10] for array in arrays))
        contenders = [with_threads(1, tenth), with_threads(1, whole), with_threads(most, whole)]
        few, serial, shared = fastest(contenders, 25)
        print(
            f"{op:8} n={n:<3} {most} threads {serial / shared:.2f}x, 10x batch {serial / few:.1f}x"
        )


def cells() -> None:
    """Seconds on one thread, as JSON, for the instruction set in use."""
    ms.set_num_threads(1)
    seconds = {}
    for op, dtype, n in itertools.product(OPS, DTYPES, SIZES):
        call = call_of(ms, op, operands(op, dtype, count_for(op, n), n))
        seconds[f"{op} {dtype} n={n}"] = fastest([call], 3, clock=time.thread_time)[0]
    print(json.dumps(seconds))


def sets() -> None:
    """The speed of the AVX2 kernels, as a share of that of the AVX-512 ones."""
    best: dict[tuple[str, str], float] = {}
    for _, name in itertools.product(range(5), ("avx2", "avx512")):
        environment = os.environ | {"MATSTACK_ISA": name}
        command = [sys.executable, __file__, "cells", "--ops", *OPS]
        output = subprocess.check_output(command, env=environment)
        for cell, seconds in json.loads(output).items():
            best[name, cell] = min(seconds, best.get((name, cell), seconds))
    for op in OPS:
        own = {cell for _, cell in best if cell.startswith(op)}
        shares = sorted((best["avx512", cell] / best["avx2", cell], cell) for cell in own)
        mean = statistics.geometric_mean(share for share, _ in shares)
        print(f"{op:8} mean {mean:.2f}, worst", *(f"{s:.2f} ({cell})" for s, cell in shares[:3]))


if __name__ == "__main__":
    reports = {report.__name__: report for report in (steps, threads, cells, sets)}
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:8} {report.__doc__}" for name, report in reports.items()),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("report", choices=reports)
    parser.add_argument("--ops", nargs="+", choices=OPS, default=OPS)
    arguments = parser.parse_args()
    OPS = tuple(arguments.ops)
    reports[arguments.report]()
