"""Time one call on a few small matrices, and on one large one, beside NumPy and PyTorch.

A time is the least of several, with the wait for a GPU. PyTorch does not check for failures.
"""

import argparse
import itertools

from matstack._bench.libraries import Library, find_libraries
from matstack._bench.operands import make_operands
from matstack._bench.problems import DTYPES, OPS
from matstack._bench.timer import Call, fastest
from matstack._types import Array

from .markdown import print_header, print_row

# (matrices, n)
STACKS = [*itertools.product((1, 16, 256), (3, 8, 32)), (1, 1024)]


def waited(library: Library, op: str, operands: list[Array]) -> Call:
    function, arrays = library.functions[op], list(map(library.from_dlpack, operands))
    return lambda: library.wait_for(function(*arrays))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=["float32", "complex128"])
    parser.add_argument("--ops", nargs="+", choices=OPS, default=OPS)
    arguments = parser.parse_args()
    names = ("matstack", "NumPy", "PyTorch")
    libraries = [each for each in find_libraries(arguments.device) if each.name in names]
    print_header("Function", "Type", "Matrices", "n", *(f"{x.name}, µs" for x in libraries))
    for op, dtype, (count, n) in itertools.product(arguments.ops, arguments.dtypes, STACKS):
        operands = make_operands(op, dtype, count, n, from_numpy=libraries[0].from_numpy)
        calls = [waited(library, op, operands) for library in libraries]
        seconds = fastest(calls, 2 if n > 32 else 4, least_seconds=0.03)
        print_row(op, dtype, count, n, *(1e6 * taken for taken in seconds))


if __name__ == "__main__":
    main()
