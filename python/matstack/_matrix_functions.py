"""The exponential, logarithm, square root and real powers of matrices."""

from matstack._dispatch import run
from matstack._types import Array


def expm(a: Array, /, *, hermitian: bool = False, out: Array = None, check: bool = True) -> Array:
    """Compute matrix exponentials. One that overflows holds infinities or NaN.

    Args:
        a: Shape (..., n, n).
        hermitian: Read only the lower triangle, and give an exactly Hermitian result.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a matrix that is not finite. Otherwise its result is NaN.
    """
    return run("expm", (a,), {"hermitian": hermitian}, out=out, check=check)


def logm(a: Array, /, *, hermitian: bool = False, out: Array = None, check: bool = True) -> Array:
    """Compute principal logarithms, in the type of `a`.

    A singular matrix has none, and nor has a real or a `hermitian` one with a negative eigenvalue.
    That is status -3.

    Args:
        a: Shape (..., n, n).
        hermitian: Read only the lower triangle, and give an exactly Hermitian result.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a matrix that is not finite, does not converge or has no
            principal value. Otherwise its result is NaN.
    """
    return run("logm", (a,), {"hermitian": hermitian}, out=out, check=check)


def sqrtm(a: Array, /, *, hermitian: bool = False, out: Array = None, check: bool = True) -> Array:
    """Compute principal square roots, in the type of `a`.

    A real or a `hermitian` matrix with a negative eigenvalue has none, and nor has one whose zero
    eigenvalue is defective. That is status -3.

    Args:
        a: Shape (..., n, n).
        hermitian: Read only the lower triangle, and give an exactly Hermitian result. An eigenvalue
            that is negative by at most 8 * n * eps of the largest counts as zero.
        out: An array of the result's shape and type, to write to and return.
        check: As for `logm`.
    """
    return run("sqrtm", (a,), {"hermitian": hermitian}, out=out, check=check)


def fractional_matrix_power(
    a: Array, p: float, /, *, hermitian: bool = False, out: Array = None, check: bool = True
) -> Array:
    """Raise matrices to a real power, and give the principal value in the type of `a`.

    Unless `p` is whole, that needs a principal logarithm, except that a `hermitian` matrix may be
    singular. A singular matrix has no negative power. Those failures are status -3.

    Args:
        a: Shape (..., n, n).
        p: The exponent, a number of at most a million in size. It gets no gradient.
        hermitian: As for `sqrtm`.
        out: An array of the result's shape and type, to write to and return.
        check: As for `logm`.
    """
    if getattr(p, "requires_grad", False):
        raise TypeError("fractional_matrix_power: p must be a number, since it gets no gradient")
    options = {"p": p, "hermitian": hermitian}
    return run("fractional_matrix_power", (a,), options, out=out, check=check)
