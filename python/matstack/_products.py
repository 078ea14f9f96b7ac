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
    return run("matmul", {"a": a, "b": b}, {}, out=out)
