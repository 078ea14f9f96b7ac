"""How matstack's time on a GPU changes with size and shape."""

import argparse
import itertools
from typing import Any

import torch

import matstack as ms
from matstack._bench.operands import make_operands
from matstack._bench.problems import DTYPES, OPS
from matstack._bench.timer import Call, fastest

# Four for each multiprocessor of an H100.
FEWEST_IN_A_STACK = 528
STACK_BYTES = 2**26


def operands(op: str, dtype: str, count: int, rows: int, columns: int | None = None) -> Any:
    """Few of the matrices are distinct, since the reports draw thousands of stacks on the host."""
    return make_operands(
        op,
        dtype,
        count,
        rows,
        columns,
        most_distinct=48,
        from_numpy=lambda x: torch.from_numpy(x).cuda(),
    )


def waited(op: str, arrays: Any) -> Call:
    function, options = getattr(ms, op), {"full_matrices": False} if op == "svd" else {}
    torch.cuda.synchronize()
    return lambda: (function(*arrays, **options), torch.cuda.synchronize())  # type: ignore[func-returns-value]


def seconds_per_matrix(op: str, dtype: str, rows: int, columns: int, rounds: int) -> float:
    each = rows * columns * getattr(torch, dtype).itemsize
    count = max(FEWEST_IN_A_STACK, STACK_BYTES // each)
    return fastest([waited(op, operands(op, dtype, count, rows, columns))], rounds)[0] / count


def steps() -> None:
    """The largest rises in the time per matrix from n to n + 1, for n from 8 to 160."""
    for op, dtype in itertools.product(OPS, DTYPES):

        def rises(sizes: range, rounds: int, op: str = op, dtype: str = dtype) -> list[float]:
            each = [seconds_per_matrix(op, dtype, n, n, rounds) for n in sizes]
            return [after / before for before, after in itertools.pairwise(each)]

        # One quick pass finds the suspects, which are then timed with care.
        passes = 1 if op in ("svd", "eigh") else 2
        rough = dict(zip(range(8, 160), rises(range(8, 161), passes), strict=True))
        suspects = sorted(rough, key=rough.__getitem__)[-8:]
        largest = sorted(((rises(range(n, n + 2), 4)[0], n) for n in suspects), reverse=True)
        print(f"{op:8} {dtype:10}", *(f"{rise:.2f}x after {n}," for rise, n in largest[:3]))


def shapes() -> None:
    """The time of tall and wide matrices, as a share of that of a square of their longer side."""
    for op in ("matmul", "qr", "svd"):
        shares = []
        for dtype, shape in itertools.product(DTYPES, [(48, 3), (65, 7), (5, 9)]):
            square = seconds_per_matrix(op, dtype, max(shape), max(shape), 3)
            shares.append((seconds_per_matrix(op, dtype, *shape, 3) / square, dtype, shape))
        print("{:8} at most {:.2f}, in {} {}".format(op, *max(shares)))


if __name__ == "__main__":
    reports = {report.__name__: report for report in (steps, shapes)}
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:8} {report.__doc__}" for name, report in reports.items()),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("reports", nargs="+", choices=reports)
    chosen = parser.parse_args().reports
    for name in chosen:
        print(name, flush=True)
        reports[name]()
