"""Banded systems."""

from matstack._dispatch import run
from matstack._specs import with_vectors
from matstack._types import Array


def solve_tridiagonal(
    below: Array,
    diagonal: Array,
    above: Array,
    b: Array,
    /,
    *,
    out: Array = None,
    check: bool = True,
    vectors: bool = False,
) -> Array:
    """Solve `a @ x = b` for tridiagonal matrices, with row pivoting.

    Args:
        below: The diagonal below the main one, of shape (..., n - 1).
        diagonal: The main one, of shape (..., n).
        above: The one above it, of shape (..., n - 1).
        b: Shape (..., n, k). It is a vector only if its shape is (n,).
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a singular matrix. Otherwise its result is NaN.
        vectors: Take `b` as a stack of vectors, of shape (..., n).

    Returns:
        x, of shape (..., n, k), or (..., n) for a vector.
    """
    arrays = (below, diagonal, above, b)
    return run(with_vectors("solve_tridiagonal", vectors), arrays, {}, out=out, check=check)


def solve_banded(
    bands: Array,
    b: Array,
    /,
    *,
    below: int,
    above: int,
    out: Array = None,
    check: bool = True,
    vectors: bool = False,
) -> Array:
    """Solve `a @ x = b` for banded matrices, with row pivoting.

    Args:
        bands: Shape (..., below + above + 1, n), with `a[i, j]` at `[above + i - j, j]` as in
            SciPy. The corners that stand for no element are ignored.
        b: Shape (..., n, k). It is a vector only if its shape is (n,).
        below: The count of diagonals below the main one.
        above: The count of those above it.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a singular matrix. Otherwise its result is NaN.
        vectors: Take `b` as a stack of vectors, of shape (..., n).

    Returns:
        x, of shape (..., n, k), or (..., n) for a vector.
    """
    options = {"below": below, "above": above}
    return run(with_vectors("solve_banded", vectors), (bands, b), options, out=out, check=check)
