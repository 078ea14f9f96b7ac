"""The Cholesky factorisation."""

from matstack._dispatch import run
from matstack._types import Array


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
    factor: Array, b: Array, /, *, upper: bool = False, out: Array = None, check: bool = True
) -> Array:
    """Solve `a @ x = b` from `cholesky(a)`.

    Args:
        factor: Shape (..., n, n).
        b: Shape (..., n, k). It is a vector only if its shape is (n,).
        upper: As it was given to `cholesky`.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a factor that is not finite or is singular. Otherwise its
            result is NaN.
    """
    arrays = (factor, b)
    return run("cholesky_solve", arrays, {"upper": upper}, out=out, check=check)
