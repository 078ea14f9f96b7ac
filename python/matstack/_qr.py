"""The QR factorisation."""

from typing import Literal, NamedTuple, overload

from matstack._dispatch import run
from matstack._types import Array, result_type


@result_type
class QRResult(NamedTuple):
    """a = Q @ R."""

    Q: Array
    R: Array


@overload
def qr(a: Array, /, *, mode: Literal["reduced", "complete"] = ...) -> QRResult: ...
@overload
def qr(a: Array, /, *, mode: Literal["r"]) -> Array: ...
def qr(a: Array, /, *, mode: str = "reduced") -> QRResult | Array:
    """Factor matrices as `Q @ R`, where Q has orthonormal columns and R is upper triangular.

    Args:
        a: Shape (..., m, n).
        mode: With k = min(m, n), "reduced" makes Q (..., m, k) and R (..., k, n). "complete" makes
            them (..., m, m) and (..., m, n). "r" returns the reduced R alone.
    """
    factors = run("qr", (a,), {"mode": mode}, fields=QRResult)
    return factors.R if mode == "r" else factors
