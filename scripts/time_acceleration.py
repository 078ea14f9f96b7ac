"""Time single calls with and without accelerate(), over sizes and lengths of stack.

Each cell is the speed-up, marked with * where the call was declined. With --everything it shows
what taking each call would gain, which is what python/src/accelerate/gains.cpp is set from.
"""

import argparse
import importlib
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import threadpoolctl

import matstack as ms
from matstack import _native

MOST_ELEMENTS = 300_000
# In these, `a` is general and `s` positive definite, both n x n. `v` is n x 1, and `t` is 4n x n.
COMMON = ["det(a)", "inv(a)", "solve(a, v)", "solve(a, a)", "cholesky(s)", "qr(a)", "pinv(t)"]
COMMON += ["svd(a)", "svdvals(a)", "eigh(s)", "eigvalsh(s)"]
PRODUCTS = ["a @ s", "a @ v", "a @ s.mT", "t @ a", "t.mT @ u"]
CALLS = {
    "numpy": [*PRODUCTS, "xp.einsum('bij,bjk->bik', a, s)", "xp.einsum('bij,bjk->bik', a, v)"],
    "scipy": ["solve_triangular(s, a)", "solve_triangular(s, v)", "lu_factor(a)", "expm(a / n)"],
    "torch": [*PRODUCTS, "lu_factor(a)", "lu_factor(t)", "lstsq(t, u)", "matrix_exp(a / n)"],
}
CALLS["numpy"] += [*COMMON, "eig(a)"]
CALLS["scipy"] += COMMON
CALLS["torch"] += [*COMMON, "eig(a)", "xp.cholesky_solve(v, s)"]
CALLS["torch"] += [f"solve_triangular(s, {b}, upper=True)" for b in "av"]


def operands(dtype: str, count: int, n: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)

    def draw(rows: int, columns: int) -> Any:
        real, imag = rng.standard_normal((2, count, rows, columns))
        return (real + 1j * imag if "complex" in dtype else real).astype(dtype)

    a = draw(n, n) + math.sqrt(n) * np.eye(n, dtype=dtype)
    s = a @ a.mT.conj() + n * np.eye(n, dtype=dtype)
    return {"a": a, "s": s, "v": draw(n, 1), "t": draw(4 * n, n), "u": draw(4 * n, n)}


def speed_up(call: Callable[[], object], clock: Callable[[], float]) -> float:
    def seconds(repeats: int) -> float:
        start = clock()
        for _ in range(repeats):
            call()
        return clock() - start

    repeats = max(1, int(1e-4 / min(seconds(1), seconds(1))))
    plain = fast = math.inf
    for _ in range(4):
        plain = min(plain, _native.call_unaccelerated(lambda: seconds(repeats)))
        fast = min(fast, seconds(repeats))
    return plain / fast


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=CALLS)
    parser.add_argument("--everything", action="store_true")
    parser.add_argument("--calls", nargs="+", help="expressions, such as 'solve(a, v)'")
    parser.add_argument("--dtypes", nargs="+", default=["float64"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[2, 4, 8, 16, 32, 64, 128])
    parser.add_argument("--counts", nargs="+", type=int, default=[1, 4, 16, 64, 256, 2048])
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    xp = importlib.import_module(arguments.library)
    names = {**vars(importlib.import_module(f"{arguments.library}.linalg")), "xp": xp}
    threadpoolctl.threadpool_limits(arguments.threads)
    clock = time.thread_time if arguments.threads == 1 else time.perf_counter
    convert = getattr(xp, "from_numpy", np.asarray)

    def cell(text: str, dtype: str, count: int, n: int) -> str:
        if count * n * n > MOST_ELEMENTS:
            return "-"
        arrays = {name: convert(x) for name, x in operands(dtype, count, n).items()}
        with ms.accelerate(everything=arguments.everything) as report:
            gain = speed_up(eval(f"lambda: {text}", {**names, **arrays, "n": n}), clock)
        return f"{gain:.1f}{'' if report.taken else '*'}"

    print("Each group is a size, of", *arguments.sizes, "with counts of", *arguments.counts)
    for text in arguments.calls or CALLS[arguments.library]:
        for dtype in arguments.dtypes:
            groups = (
                " ".join(cell(text, dtype, count, n) for count in arguments.counts)
                for n in arguments.sizes
            )
            print(f"{text}, {dtype}:", " | ".join(groups), flush=True)


if __name__ == "__main__":
    main()
