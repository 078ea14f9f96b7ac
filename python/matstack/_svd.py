"""The singular value decomposition."""

from typing import cast

from matstack._dispatch import run
from matstack._types import Array, SVDResult


def svd(a: Array, /, *, full_matrices: bool = True, check: bool = True) -> SVDResult:
    """Decompose matrices as `U @ diag(S) @ Vh`.

    Args:
        a: Shape (..., m, n).
        full_matrices: Make U and Vh square. Otherwise each has k = min(m, n) vectors.
        check: Raise `LinAlgError` for a matrix that is not finite or does not converge. Otherwise
            its results are NaN.

    Returns:
        (U, S, Vh). S is real and descending, of shape (..., k).
    """
    options = {"full_matrices": full_matrices}
    return cast("SVDResult", run("svd", {"a": a}, options, check=check, fields=SVDResult))


def svdvals(a: Array, /, *, out: Array = None, check: bool = True) -> Array:
    """Compute singular values, in descending order.

    Args:
        a: Shape (..., m, n).
        out: A real array of the result's shape, (..., min(m, n)), to write to and return.
        check: As for `svd`.
    """
    return run("svdvals", {"a": a}, {}, out=out, check=check)
