"""Stands in for the compiled loops behind numpy.linalg.

NumPy's own Python code still checks, converts and wraps. So its signatures, types and errors stay,
names imported earlier are served too, and so are `pinv`, `cond` and others that it composes. As in
NumPy, single precision is computed in double.
"""

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, Final, NamedTuple, NoReturn

import numpy as np

from matstack._accelerate.report import DeclinedError, attempt, require, require_a_gain
from matstack._cholesky import cholesky
from matstack._eigen import eig, eigh, eigvals, eigvalsh
from matstack._lu import det, inv, slogdet, solve
from matstack._products import matmul
from matstack._qr import qr
from matstack._svd import svd, svdvals
from matstack._types import Array


@contextlib.contextmanager
def replaced() -> Iterator[None]:
    names = vars(sys.modules["numpy.linalg._linalg"])
    loops, matmul = names["_umath_linalg"], names["_core_matmul"]
    names.update(_umath_linalg=_Loops(loops), _core_matmul=functools.partial(_matmul, matmul))
    try:
        yield
    finally:
        names.update(_umath_linalg=loops, _core_matmul=matmul)


class _Loops:
    """A copy of the module numpy.linalg._umath_linalg, with the loops that we have exchanged."""

    def __init__(self, module: object) -> None:
        for name, original in vars(module).items():
            # NumPy 2.0 has a loop for tall matrices and one for wide, such as svd_m_f and svd_n_f.
            stand_in = _STAND_INS.get(re.sub(r"_[mn](?=_|$)", "", name))
            setattr(self, name, functools.partial(stand_in, original) if stand_in else original)


def _loop(name: str, function: Callable[..., Any], **options: object) -> Callable[..., Any]:
    def stand_in(original: Callable[..., Any], *operands: Any, signature: str) -> Any:
        def ours() -> Any:
            require_a_gain(operands[0].shape)
            return function(*map(_as_type, operands, signature), **options)

        return attempt(
            f"numpy.linalg.{name}", ours, lambda: original(*operands, signature=signature)
        )

    return stand_in


def _as_type(operand: object, code: str) -> Array:
    return np.asarray(operand).astype(code, casting="same_kind", copy=False)


def _det(a: Array) -> Array:
    """Overflow and NaN are left to NumPy, which warns of them as `errstate` says."""
    result = det(a)
    require(np.isfinite(result).all())
    return result[()]


def _slogdet(a: Array) -> tuple[Array, Array]:
    sign, logarithm = slogdet(a)
    require((logarithm < np.inf).all())
    return sign[()], logarithm[()]


def _lstsq(*operands: Array) -> NoReturn:
    """NumPy's takes one matrix and wants its singular values too, so we would be slower."""
    raise DeclinedError


def _matmul(original: Callable[..., Any], a: Any, b: Any) -> Any:
    def multiply() -> Array:
        require(type(a) is type(b) is np.ndarray and max(a.ndim, b.ndim) > 2)
        require(a.dtype == b.dtype and a.dtype.char in "fdFD")
        product = matmul(a, b)
        require(np.isfinite(product).all())
        return product

    return attempt("numpy.linalg.matmul", multiply, lambda: original(a, b))


class _FormedQ(NamedTuple):
    """Travels between the two loops of a QR, in place of the reflectors' scales."""

    q: Array


def _factor_qr(original: Callable[..., Any], a: Array, *, signature: str) -> Any:
    """Leave R in `a`, which is NumPy's own copy."""
    # The loop is not told the mode, and "raw" needs LAPACK's reflectors, which we do not keep.
    mode: Any = sys._getframe(1).f_locals.get("mode")

    def factor() -> _FormedQ:
        require(mode in ("reduced", "complete", "r"))
        require_a_gain(a.shape)
        q, r = (None, qr(a, mode="r")) if mode == "r" else qr(a, mode=mode)
        a[..., : r.shape[-2], :] = r
        return _FormedQ(q)

    return attempt("numpy.linalg.qr", factor, lambda: original(a, signature=signature))


def _form_q(original: Callable[..., Any], a: Array, scales: Any, *, signature: str) -> Array:
    return scales.q if isinstance(scales, _FormedQ) else original(a, scales, signature=signature)


_STAND_INS: Final[dict[str, Callable[..., Any]]] = {
    "cholesky_lo": _loop("cholesky", cholesky),
    "cholesky_up": _loop("cholesky", cholesky, upper=True),
    "det": _loop("det", _det),
    "eig": _loop("eig", eig),
    "eigh_lo": _loop("eigh", eigh),
    "eigh_up": _loop("eigh", eigh, upper=True),
    "eigvals": _loop("eigvals", eigvals),
    "eigvalsh_lo": _loop("eigvalsh", eigvalsh),
    "eigvalsh_up": _loop("eigvalsh", eigvalsh, upper=True),
    "inv": _loop("inv", inv),
    "lstsq": _loop("lstsq", _lstsq),
    "qr_complete": _form_q,
    "qr_r_raw": _factor_qr,
    "qr_reduced": _form_q,
    "slogdet": _loop("slogdet", _slogdet),
    "solve": _loop("solve", solve),
    "solve1": _loop("solve", solve),
    "svd": _loop("svdvals", svdvals),
    "svd_f": _loop("svd", svd),
    "svd_s": _loop("svd", svd, full_matrices=False),
}
