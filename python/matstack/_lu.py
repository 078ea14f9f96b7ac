"""The LU factorisation and what follows from it."""

from typing import NamedTuple, cast

from matstack._dispatch import run
from matstack._specs import with_vectors
from matstack._types import Array, result_type


@result_type
class SlogdetResult(NamedTuple):
    """det = sign * exp(logabsdet)."""

    sign: Array
    logabsdet: Array


@result_type
class LUResult(NamedTuple):
    """U and, below the diagonal, the unit triangle L. Step i swapped rows i and pivots[i]."""

    lu: Array
    pivots: Array


def solve(
    a: Array,
    b: Array,
    /,
    *,
    pivot: bool = True,
    positive_definite: bool = False,
    out: Array = None,
    check: bool = True,
    vectors: bool = False,
) -> Array:
    """Solve `a @ x = b` for square matrices.

    Args:
        a: Shape (..., n, n).
        b: Shape (..., n, k). It is a vector only if its shape is (n,).
        pivot: Swap rows. Without that, accuracy rests on `a`: diagonal dominance is enough.
        positive_definite: Use Cholesky's factorisation, and read only the lower triangle. A matrix
            that is not positive definite then fails.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a singular matrix. Otherwise its result is NaN.
        vectors: Take `b` as a stack of vectors, of shape (..., n).

    Returns:
        x, of shape (..., n, k), or (..., n) for a vector.
    """
    options = {"pivot": pivot, "positive_definite": positive_definite}
    return run(with_vectors("solve", vectors), (a, b), options, out=out, check=check)


def inv(a: Array, /, *, out: Array = None, check: bool = True) -> Array:
    """Invert matrices.

    Args:
        a: Shape (..., n, n).
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a singular matrix. Otherwise its result is NaN.
    """
    return run("inv", (a,), {}, out=out, check=check)


def det(a: Array, /, *, out: Array = None) -> Array:
    """Compute determinants. A singular matrix gives 0.

    Args:
        a: Shape (..., n, n).
        out: An array of the result's shape, (...), and type, to write to and return.
    """
    return run("det", (a,), {}, out=out)


def slogdet(a: Array, /) -> SlogdetResult:
    """Compute each determinant's sign and the logarithm of its magnitude.

    Args:
        a: Shape (..., n, n).

    Returns:
        (sign, logabsdet), each of shape (...). A singular matrix gives 0 and -inf.
    """
    return cast("SlogdetResult", run("slogdet", (a,), {}, fields=SlogdetResult))


def lu_factor(a: Array, /, *, pivot: bool = True, check: bool = True) -> LUResult:
    """Factor matrices as `L @ U` with row swaps, as `lu_solve` takes them.

    Args:
        a: Shape (..., m, n). There are min(m, n) steps.
        pivot: Swap rows. Without that, accuracy rests on `a`: diagonal dominance is enough.
        check: Raise `LinAlgError` for a singular matrix. Otherwise it keeps its factors.

    Returns:
        (lu, pivots). `lu` holds U and, below the diagonal, the unit triangle L. Step i swapped
        rows i and `pivots[..., i]`, an int32 counted from 0 as in SciPy.
    """
    factors = run("lu_factor", (a,), {"pivot": pivot}, check=check, fields=LUResult)
    return cast("LUResult", factors)


def lu_solve(
    lu: Array,
    pivots: Array,
    b: Array,
    /,
    *,
    adjoint: bool = False,
    out: Array = None,
    check: bool = True,
    vectors: bool = False,
) -> Array:
    """Solve `a @ x = b` from `lu_factor(a)`.

    Args:
        lu: Shape (..., n, n).
        pivots: Integers of shape (..., n), counted from 0.
        b: Shape (..., n, k). It is a vector only if its shape is (n,).
        adjoint: Solve with the conjugate transpose of `a` instead.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a singular matrix. Otherwise its result is NaN.
        vectors: Take `b` as a stack of vectors, of shape (..., n).

    Returns:
        x, of shape (..., n, k), or (..., n) for a vector.
    """
    arrays = (lu, pivots, b)
    return run(
        with_vectors("lu_solve", vectors), arrays, {"adjoint": adjoint}, out=out, check=check
    )
