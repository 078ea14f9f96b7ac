"""Rank, conditioning and least squares."""

import numbers
from typing import NamedTuple, cast

from matstack._dispatch import run
from matstack._specs import with_vectors
from matstack._types import Array, result_type


@result_type
class LstsqResult(NamedTuple):
    """`rank` is int32, and -1 for a matrix that failed."""

    solution: Array
    rank: Array


def matrix_rank(
    a: Array, /, *, rtol: float | Array | None = None, out: Array = None, check: bool = True
) -> Array:
    """Count each matrix's singular values that are above `rtol` times its largest.

    Args:
        a: Shape (..., m, n).
        rtol: A number, or an array that broadcasts with the batch and takes no part in promotion.
            The default is max(m, n) * eps, but at most sqrt(eps).
        out: An int32 array of the result's shape, (...), to write to and return.
        check: Raise `LinAlgError` for a matrix that is not finite or does not converge. Otherwise
            its rank is -1.
    """
    return run("matrix_rank", *with_rtol((a,), {}, rtol), out=out, check=check)


def pinv(
    a: Array, /, *, rtol: float | Array | None = None, out: Array = None, check: bool = True
) -> Array:
    """Compute Moore-Penrose pseudo-inverses.

    Args:
        a: Shape (..., m, n).
        rtol: Singular values not above this times the largest count as zero. See `matrix_rank`.
        out: An array of the result's shape, (..., n, m), and type, to write to and return.
        check: Raise `LinAlgError` for a matrix that is not finite or does not converge. Otherwise
            its results are NaN.
    """
    return run("pinv", *with_rtol((a,), {}, rtol), out=out, check=check)


def lstsq(
    a: Array,
    b: Array,
    /,
    *,
    rtol: float | Array | None = None,
    full_rank: bool = False,
    check: bool = True,
    vectors: bool = False,
) -> LstsqResult:
    """Of the x that minimise the norm of `a @ x - b`, find the one of least norm.

    Args:
        a: Shape (..., m, n): tall, wide or of any rank.
        b: Shape (..., m, k). It is a vector only if its shape is (m,).
        rtol: Singular values not above this times the largest count as zero. See `matrix_rank`.
        full_rank: Use plain QR, which is faster and cuts nothing, whatever `rtol` is.
        check: Raise `LinAlgError` where `a` or `b` is not finite or the SVD does not converge or,
            with `full_rank`, only where `a` is exactly rank-deficient. Otherwise that solution is
            NaN.
        vectors: Take `b` as a stack of vectors, of shape (..., m).

    Returns:
        (solution, rank), of shapes (..., n, k), or (..., n) for a vector, and (...). The rank is
        int32, and -1 for a matrix that failed.
    """
    arguments = with_rtol((a, b), {"full_rank": full_rank}, rtol)
    return cast(
        "LstsqResult",
        run(with_vectors("lstsq", vectors), *arguments, check=check, fields=LstsqResult),
    )


def cond(a: Array, /, *, out: Array = None, check: bool = True) -> Array:
    """Compute condition numbers in the 2-norm: the largest singular value over the least.

    Where the least is zero, the result is infinity.

    Args:
        a: Shape (..., m, n).
        out: A real array of the result's shape, (...), to write to and return.
        check: Raise `LinAlgError` for a matrix that is not finite or does not converge. Otherwise
            its results are NaN.
    """
    return run("cond", (a,), {}, out=out, check=check)


def with_rtol(
    arrays: tuple[Array, ...], options: dict[str, object], rtol: float | Array | None
) -> tuple[tuple[Array, ...], dict[str, object]]:
    """One number is an option, so that it need not be copied to the GPU."""
    if rtol is None or isinstance(rtol, numbers.Real):
        return arrays, {**options, "rtol": rtol}
    return (*arrays, rtol), {**options, "rtol": None}
