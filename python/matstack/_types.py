"""Type aliases, and the named tuples that functions return."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

# Any library's array, or nested lists. Naming them would import optional libraries.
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


class QRResult(NamedTuple):
    """a = Q @ R."""

    Q: Array
    R: Array


class LstsqResult(NamedTuple):
    """`rank` is int32, and -1 for a matrix that failed."""

    solution: Array
    rank: Array


class PolarResult(NamedTuple):
    """a = U @ P."""

    U: Array
    P: Array


class EigResult(NamedTuple):
    """Column k of `eigenvectors` belongs to eigenvalue k."""

    eigenvalues: Array
    eigenvectors: Array
