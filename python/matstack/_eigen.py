"""Eigenvalues and eigenvectors."""

from typing import NamedTuple, cast

from matstack._dispatch import run
from matstack._types import Array, result_type


@result_type
class EigResult(NamedTuple):
    """Column k of `eigenvectors` belongs to eigenvalue k."""

    eigenvalues: Array
    eigenvectors: Array


def eigh(a: Array, b: Array = None, /, *, upper: bool = False, check: bool = True) -> EigResult:
    """Solve `a @ v = w * v`, or `a @ v = w * b @ v`, for Hermitian matrices.

    Args:
        a: Shape (..., n, n).
        b: Positive definite matrices of shape (..., n, n). The default is the identity.
        upper: Read the upper triangles. Otherwise the lower.
        check: Raise `LinAlgError` for a matrix that is not finite or does not converge, or a `b`
            that is not positive definite. Otherwise the results are NaN.

    Returns:
        (eigenvalues, eigenvectors). The values are real and ascend. The vectors are the columns of
        a V with `V.mH @ b @ V = I`.
    """
    system = run("eigh", _pencil(a, b), {"upper": upper}, check=check, fields=EigResult)
    return cast("EigResult", system)


def eigvalsh(
    a: Array, b: Array = None, /, *, upper: bool = False, out: Array = None, check: bool = True
) -> Array:
    """Compute the eigenvalues of `eigh` alone. They are real and ascend.

    Args:
        a: Shape (..., n, n).
        b: Positive definite matrices of shape (..., n, n). The default is the identity.
        upper: Read the upper triangles. Otherwise the lower.
        out: A real array of the result's shape, (..., n), to write to and return.
        check: As for `eigh`.
    """
    return run("eigvalsh", _pencil(a, b), {"upper": upper}, out=out, check=check)


def eig(a: Array, /, *, check: bool = True) -> EigResult:
    """Solve `a @ v = w * v` for any square matrices.

    Args:
        a: Shape (..., n, n).
        check: Raise `LinAlgError` for a matrix that is not finite or does not converge. Otherwise
            its results are NaN.

    Returns:
        (eigenvalues, eigenvectors), always complex and in no set order. The vectors are columns,
        of unit norm.
    """
    return cast("EigResult", run("eig", (a,), {}, check=check, fields=EigResult))


def eigvals(a: Array, /, *, out: Array = None, check: bool = True) -> Array:
    """Compute the eigenvalues of `eig` alone. They are always complex, and in no set order.

    Args:
        a: Shape (..., n, n).
        out: A complex array of the result's shape, (..., n), to write to and return.
        check: As for `eig`.
    """
    return run("eigvals", (a,), {}, out=out, check=check)


def _pencil(a: Array, b: Array) -> tuple[Array, ...]:
    return (a,) if b is None else (a, b)
