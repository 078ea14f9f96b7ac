"""The QR factorisation."""

from typing import Literal, NamedTuple, cast, overload

from matstack._dispatch import run
from matstack._types import Array, result_type


@result_type
class QRResult(NamedTuple):
    """a = Q @ R."""

    Q: Array
    R: Array


@result_type
class PivotedQRResult(NamedTuple):
    """a[:, permutation] = Q @ R."""

    Q: Array
    R: Array
    permutation: Array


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


def qr_pivoted(
    a: Array, /, *, mode: Literal["reduced", "complete", "r"] = "reduced"
) -> PivotedQRResult:
    """Factor `a[:, permutation]` as `Q @ R`, so that R's diagonal falls in size.

    Args:
        a: Shape (..., m, n).
        mode: As for `qr`, except that with "r" there is still a Q, which has no columns.

    Returns:
        (Q, R, permutation). The last is int32, of shape (..., n).
    """
    factors = run("qr_pivoted", (a,), {"mode": mode}, fields=PivotedQRResult)
    if mode == "r" and factors.Q.shape[-1]:
        # PyTorch has computed Q after all, for the derivative.
        factors = factors._replace(Q=factors.Q[..., :0])
    return cast("PivotedQRResult", factors)
