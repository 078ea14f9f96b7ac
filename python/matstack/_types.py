"""Type aliases, and the named tuples that functions return."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

# A NumPy array, a PyTorch tensor or nested lists. Naming them would import optional libraries.
Array: TypeAlias = Any
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]


class SlogdetResult(NamedTuple):
    """det = sign * exp(logabsdet)."""

    sign: Array
    logabsdet: Array


class LUResult(NamedTuple):
    """U and, below the diagonal, the unit triangle L. Step i swapped rows i and pivots[i]."""

    lu: Array
    pivots: Array


class SVDResult(NamedTuple):
    """a = U @ diag(S) @ Vh."""

    U: Array
    S: Array
    Vh: Array
