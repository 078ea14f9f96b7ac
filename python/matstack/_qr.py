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

    Returns:
        (Q, R), or R for "r". R's diagonal may have either sign.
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
        (Q, R, permutation). The last is int32, of shape (..., n). Column j of `Q @ R` is column
        `permutation[j]` of `a`.
    """
    factors = run("qr_pivoted", (a,), {"mode": mode}, fields=PivotedQRResult)
    if mode == "r":
        factors = factors._replace(Q=_without_columns(factors.Q))
    return cast("PivotedQRResult", factors)


def _without_columns(q: Array) -> Array:
    """PyTorch may have computed Q after all, for the derivative. A Ragged has no one shape."""
    if hasattr(q, "shape"):
        return q[..., :0] if q.shape[-1] else q
    return q.packed(q.pack()[:0], q.shapes * (1, 0)) if q.shapes[:, 1].any() else q
