"""The singular value decomposition, and the polar one that follows from it."""

from typing import NamedTuple, cast

from matstack._dispatch import run
from matstack._types import Array, result_type


@result_type
class SVDResult(NamedTuple):
    """a = U @ diag(S) @ Vh."""

    U: Array
    S: Array
    Vh: Array


@result_type
class PolarResult(NamedTuple):
    """a = U @ P."""

    U: Array
    P: Array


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
    return cast("SVDResult", run("svd", (a,), options, check=check, fields=SVDResult))


def svdvals(a: Array, /, *, out: Array = None, check: bool = True) -> Array:
    """Compute singular values, in descending order.

    Args:
        a: Shape (..., m, n).
        out: A real array of the result's shape, (..., min(m, n)), to write to and return.
        check: As for `svd`.
    """
    return run("svdvals", (a,), {}, out=out, check=check)


def polar(a: Array, /, *, rotation: bool = False, check: bool = True) -> PolarResult:
    """Decompose matrices as `U @ P`.

    Args:
        a: Shape (..., m, n).
        rotation: Make U the nearest rotation, of determinant +1. The matrices must be real and
            square, and P may then have one negative eigenvalue.
        check: As for `svd`.

    Returns:
        (U, P). U has the shape of `a` and orthonormal rows or columns. P, of shape (..., n, n), is
        Hermitian and positive semidefinite.
    """
    options = {"rotation": rotation}
    return cast("PolarResult", run("polar", (a,), options, check=check, fields=PolarResult))
