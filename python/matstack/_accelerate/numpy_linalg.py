"""Stands in for `np.matmul`, `np.einsum` and numpy.linalg.

Most of it is NumPy's inner loops, which python/src/accelerate/numpy_loops.cpp exchanges. As in
NumPy, numpy.linalg computes single precision in double.
"""

import contextlib
import numbers
import re
import sys
from collections.abc import Iterator
from typing import Any, Final

import numpy as np

from matstack import _native
from matstack._accelerate.gates import StandIn, gated, make_gate
from matstack._accelerate.numpy_einsum import einsum, is_product
from matstack._accelerate.stacks import Call, require_plain
from matstack._accelerate.verdicts import require
from matstack._types import Array

# By gufunc, the routine and its options.
_LOOPS: Final[dict[str, tuple[str, dict[str, object]]]] = {
    "cholesky_lo": ("cholesky", {}),
    "cholesky_up": ("cholesky", {"upper": True}),
    "det": ("det", {"doubts_range": True}),
    "eig": ("eig", {}),
    "eigh_lo": ("eigh", {}),
    "eigh_up": ("eigh", {"upper": True}),
    "eigvals": ("eigvals", {}),
    "eigvalsh_lo": ("eigvalsh", {}),
    "eigvalsh_up": ("eigvalsh", {"upper": True}),
    "inv": ("inv", {}),
    "lstsq": ("lstsq", {}),
    "slogdet": ("slogdet", {}),
    "solve": ("solve", {}),
    "solve1": ("solve", {}),
    "svd": ("svdvals", {}),
    "svd_f": ("svd", {"full_matrices": True}),
    "svd_s": ("svd", {}),
}
_DEFAULT_RCOND: Final = 1e-15
_ABSENT: Final[Any] = object()


@contextlib.contextmanager
def replaced() -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        undo.callback(_native.restore_loops)
        for name in ("matmul", "matvec"):
            if hasattr(np, name):
                _native.replace_loops(getattr(np, name), f"numpy.{name}", "matmul", {})
        for name, gufunc in vars(sys.modules["numpy.linalg._umath_linalg"]).items():
            # NumPy 2.0 has a loop for tall matrices and one for wide, such as svd_m_f and svd_n_f.
            if found := _LOOPS.get(re.sub(r"_[mn](?=_|$)", "", name)):
                _native.replace_loops(gufunc, f"numpy.linalg.{found[0]}", *found)

        stand_ins: dict[str, StandIn] = {"pinv": _pinv, "qr": _qr}
        for name, stand_in in stand_ins.items():
            function = getattr(np.linalg, name).__wrapped__
            undo.enter_context(gated(function, f"numpy.linalg.{name}", name, stand_in))

        names = vars(sys.modules["numpy._core.einsumfunc"])
        undo.callback(names.update, c_einsum=names["c_einsum"])
        names["c_einsum"] = make_gate(
            "numpy.einsum", "einsum", names["c_einsum"], einsum, is_product
        )
        yield


def _in_double(a: Array) -> Array:
    require_plain(a)
    return a.astype(np.promote_types(a.dtype, np.float64), copy=False)


def _pinv(
    call: Call, a: Array, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _ABSENT
) -> Array:
    wide = _in_double(a)
    require(not hermitian and (rcond is None or rtol is _ABSENT))
    *_, rows, columns = a.shape
    if rtol is None:
        rcond = max(rows, columns) * np.finfo(a.dtype).eps
    elif rcond is None:
        rcond = _DEFAULT_RCOND if rtol is _ABSENT else rtol
    require(isinstance(rcond, numbers.Real))
    (inverse,) = call.compute("pinv", (wide,), [(wide.dtype, (columns, rows))], rtol=float(rcond))
    return inverse.astype(a.dtype, copy=False)


def _qr(call: Call, a: Array, mode: str = "reduced") -> Any:
    wide = _in_double(a)
    require(mode in ("reduced", "complete", "r"))
    *_, rows, columns = a.shape
    inner = rows if mode == "complete" else min(rows, columns)
    members = [(wide.dtype, (rows, 0 if mode == "r" else inner)), (wide.dtype, (inner, columns))]
    q, r = (x.astype(a.dtype, copy=False) for x in call.compute("qr", (wide,), members, mode=mode))
    return r if mode == "r" else sys.modules["numpy.linalg._linalg"].QRResult(q, r)
