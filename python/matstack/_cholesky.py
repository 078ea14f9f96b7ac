"""The Cholesky factorisation."""

from typing import NamedTuple, cast

from matstack._dispatch import run
from matstack._rank import with_rtol
from matstack._specs import with_vectors
from matstack._types import Array, result_type


@result_type
class PivotedCholeskyResult(NamedTuple):
    """a[permutation][:, permutation] = L @ L.mH. The integers are -1 for a matrix that failed."""

    L: Array
    permutation: Array
    rank: Array


def cholesky(a: Array, /, *, upper: bool = False, out: Array = None, check: bool = True) -> Array:
    """Factor Hermitian positive definite matrices as `L @ L.mH`, and return L.

    Args:
        a: Shape (..., n, n).
        upper: Read the upper triangle rather than the lower, and return the U of `U.mH @ U`.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a matrix that is not finite or not positive definite.
            Otherwise its result is NaN.
    """
    return run("cholesky", (a,), {"upper": upper}, out=out, check=check)


def cholesky_solve(
    factor: Array,
    b: Array,
    /,
    *,
    upper: bool = False,
    out: Array = None,
    check: bool = True,
    vectors: bool = False,
) -> Array:
    """Solve `a @ x = b` from `cholesky(a)`.

    Args:
        factor: Shape (..., n, n).
        b: Shape (..., n, k). It is a vector only if its shape is (n,).
        upper: As it was given to `cholesky`.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a factor that is not finite or is singular. Otherwise its
            result is NaN.
        vectors: Take `b` as a stack of vectors, of shape (..., n).

    Returns:
        x, of shape (..., n, k), or (..., n) for a vector.
    """
    arrays = (factor, b)
    return run(
        with_vectors("cholesky_solve", vectors), arrays, {"upper": upper}, out=out, check=check
    )


def cholesky_pivoted(
    a: Array, /, *, rtol: float | Array | None = None, check: bool = True
) -> PivotedCholeskyResult:
    """Factor Hermitian positive semidefinite matrices, taking the largest pivot first.

    Args:
        a: Shape (..., n, n). Only the lower triangle is read.
        rtol: A pivot that is not above this times the largest diagonal entry ends the
            factorisation. It is a number, or an array that broadcasts with the batch. The default
            is n * eps, but at most sqrt(eps).
        check: Raise `LinAlgError` for a matrix that is not finite or is clearly not semidefinite.
            Otherwise its L is NaN, and its permutation and rank are -1.

    Returns:
        (L, permutation, rank), of shapes (..., n, n), (..., n) and (...). The last two are int32.
        `L @ L.mH` is `a` with its rows and columns in that order, and L's columns from `rank` on
        are zero.
    """
    arguments = with_rtol((a,), {}, rtol)
    factors = run("cholesky_pivoted", *arguments, check=check, fields=PivotedCholeskyResult)
    return cast("PivotedCholeskyResult", factors)


def cholesky_update(
    factor: Array,
    v: Array,
    /,
    *,
    upper: bool = False,
    downdate: bool = False,
    out: Array = None,
    check: bool = True,
) -> Array:
    """Find the factor of `a + v @ v.mH` from `cholesky(a)`.

    Args:
        factor: Shape (..., n, n). It may be singular, unless this is a downdate.
        v: Shape (..., n, k). It is a vector only if its shape is (n,), so give a stack of vectors
            as `v[..., None]`.
        upper: As it was given to `cholesky`.
        downdate: Find the factor of `a - v @ v.mH` instead.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for input that is not finite, or a downdate that leaves no
            positive definite matrix. Otherwise that result is NaN.
    """
    options = {"upper": upper, "downdate": downdate}
    return run("cholesky_update", (factor, v), options, out=out, check=check)
