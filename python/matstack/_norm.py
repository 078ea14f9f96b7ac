"""Matrix norms."""

import math
import numbers
from typing import Final

from matstack._dispatch import run
from matstack._types import Array

# The native module's word for each order.
_WORDS: Final = {each: str(each) for each in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)}
_OF_SINGULAR_VALUES: Final = ("nuc", "2", "-2")


def matrix_norm(
    a: Array,
    /,
    *,
    ord: float | str = "fro",
    keepdims: bool = False,
    out: Array = None,
    check: bool = True,
) -> Array:
    """Compute matrix norms, as in the Array API.

    Args:
        a: Shape (..., m, n).
        ord: "fro" is Frobenius's norm, and "nuc" the sum of the singular values. 1 is the largest
            sum of magnitudes down a column, inf that along a row, and 2 the largest singular value.
            -1, -inf and -2 take the least instead.
        keepdims: Give shape (..., 1, 1) rather than (...).
        out: A real array of the result's shape, to write to and return.
        check: As for `svd`, if `ord` is "nuc", 2 or -2. The others pass NaN and infinity through.

    Returns:
        Real norms, of shape (...).
    """
    word = _WORDS.get(ord) if isinstance(ord, (numbers.Real, str)) else None
    if word is None:
        wanted = "'fro', 'nuc', 1, -1, 2, -2, inf or -inf"
        raise ValueError(f"matrix_norm: ord must be {wanted}, got {ord!r}")
    # Only an SVD can fail, and a check waits for a GPU.
    is_needless = check is True and word not in _OF_SINGULAR_VALUES
    options = {"ord": word, "keepdims": keepdims}
    return run("matrix_norm", (a,), options, out=out, check=not is_needless and check)
