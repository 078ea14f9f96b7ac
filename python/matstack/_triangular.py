"""Triangular matrices."""

from matstack._dispatch import run
from matstack._specs import with_vectors
from matstack._types import Array


def solve_triangular(
    a: Array,
    b: Array,
    /,
    *,
    upper: bool,
    left: bool = True,
    unit_diagonal: bool = False,
    out: Array = None,
    check: bool = True,
    vectors: bool = False,
) -> Array:
    """Solve `a @ x = b`, or `x @ a = b`, for triangular matrices.

    Args:
        a: Shape (..., n, n).
        b: Shape (..., n, k), or (..., k, n) if not `left`. It is a vector only if of shape (n,).
        upper: Read the upper triangle. Otherwise the lower.
        left: Solve `a @ x = b`. Otherwise `x @ a = b`.
        unit_diagonal: Take the diagonal to be ones, without reading it.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a singular matrix. Otherwise its result is NaN.
        vectors: Take `b` as a stack of vectors, of shape (..., n).

    Returns:
        x, whose matrices or vectors are shaped like those of `b`.
    """
    options = {"upper": upper, "left": left, "unit_diagonal": unit_diagonal}
    return run(with_vectors("solve_triangular", vectors), (a, b), options, out=out, check=check)


def inv_triangular(
    a: Array, /, *, upper: bool, unit_diagonal: bool = False, out: Array = None, check: bool = True
) -> Array:
    """Invert triangular matrices. The result has zeros in its other triangle.

    Args:
        a: Shape (..., n, n).
        upper: Read the upper triangle. Otherwise the lower.
        unit_diagonal: Take the diagonal to be ones, without reading it.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a singular matrix. Otherwise its result is NaN.
    """
    options = {"upper": upper, "unit_diagonal": unit_diagonal}
    return run("inv_triangular", (a,), options, out=out, check=check)
