"""The Schur form, and Sylvester's equation."""

from typing import NamedTuple, cast

from matstack._dispatch import run
from matstack._types import Array, result_type


@result_type
class SchurResult(NamedTuple):
    """a = Z @ T @ Z.mH."""

    T: Array
    Z: Array


def schur(a: Array, /, *, check: bool = True) -> SchurResult:
    """Decompose matrices as `Z @ T @ Z.mH`, where Z is unitary.

    Args:
        a: Shape (..., n, n).
        check: Raise `LinAlgError` for a matrix that is not finite or does not converge. Otherwise
            its results are NaN.

    Returns:
        (T, Z), in the type of `a`. T is upper triangular, with the eigenvalues in no set order. A
        real T has a 2 x 2 block with equal diagonal entries for each pair of complex eigenvalues.
    """
    return cast("SchurResult", run("schur", (a,), {}, check=check, fields=SchurResult))


def solve_sylvester(
    a: Array, b: Array, q: Array, /, *, out: Array = None, check: bool = True
) -> Array:
    """Solve `a @ x + x @ b = q`.

    Args:
        a: Shape (..., m, m).
        b: Shape (..., n, n).
        q: Shape (..., m, n).
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` where an input is not finite, a Schur form does not converge, or
            `a` and `-b` have exactly the same eigenvalue. Otherwise that result is NaN.
    """
    return run("solve_sylvester", (a, b, q), {}, out=out, check=check)
