"""Matrix products."""

from matstack._dispatch import run
from matstack._types import Array


def matmul(a: Array, b: Array, /, *, out: Array = None) -> Array:
    """Multiply matrices, reading transposed, conjugated and broadcast operands in place.

    Args:
        a: Shape (..., m, k), or (k,) for a vector.
        b: Shape (..., k, n), or (k,) for a vector.
        out: An array of the result's shape and type, to write to and return.

    Returns:
        Shape (..., m, n), without m or n where an operand is a vector.
    """
    return run("matmul", (a, b), {}, out=out)


def matvec(a: Array, v: Array, /, *, out: Array = None) -> Array:
    """Multiply matrices by vectors.

    Args:
        a: Shape (..., m, n).
        v: Shape (..., n). Its last axis is a vector, and the others are the batch.
        out: An array of the result's shape, (..., m), and type, to write to and return.
    """
    return run("matvec", (a, v), {}, out=out)


def matrix_power(a: Array, n: int, /, *, out: Array = None, check: bool = True) -> Array:
    """Raise matrices to an integer power, by repeated squaring.

    Args:
        a: Shape (..., m, m). Integers are computed in float64.
        n: The exponent. A negative one raises the inverse.
        out: An array of the result's shape and type, to write to and return.
        check: Raise `LinAlgError` for a singular matrix if `n` is negative. Otherwise its result
            is NaN.
    """
    # Only an inverse can fail, and a check waits for a GPU.
    is_needless = check is True and type(n) is int and n >= 0
    return run("matrix_power", (a,), {"n": n}, out=out, check=not is_needless and check)
