"""Stands in for the functions of scipy.linalg, on stacks.

Each stand-in has the parameters of SciPy's function that it covers. `overwrite_a` and the like only
permit something, and SciPy itself does not use them on a stack.
"""

import contextlib
import inspect
import sys
from collections.abc import Iterator, Sequence
from types import FunctionType
from typing import Any, Final

import numpy as np

from matstack._accelerate.gates import StandIn, gated
from matstack._accelerate.stacks import Call, real_type, require_plain
from matstack._accelerate.verdicts import require
from matstack._types import Array

# Before this, most of the functions refuse a stack, and so must we.
_FIRST_WITH_STACKS: Final = "1.16.0"
_TRANSPOSES: Final = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}
_POSITIVE: Final = ("pos", "positive definite")
_GENERAL: Final = (None, "gen", "general")


@contextlib.contextmanager
def replaced() -> Iterator[None]:
    has_stacks = np.lib.NumpyVersion(sys.modules["scipy"].__version__) >= _FIRST_WITH_STACKS
    with contextlib.ExitStack() as undo:
        for name, (routine, stand_in) in _STAND_INS.items():
            function = getattr(sys.modules["scipy.linalg"], name)
            if isinstance(function, FunctionType) and (has_stacks or name in ("det", "expm")):
                undo.enter_context(gated(function, f"scipy.linalg.{name}", routine, stand_in))
        yield


def _admit(check_finite: bool, overwrite: bool, a: Array, *others: Array) -> None:
    """SciPy checks even the triangle that it does not read."""
    require_plain(a, *others)
    require(a.ndim > 2 or (a.ndim == 2 and not overwrite))
    require(not check_finite or all(np.isfinite(x).all() for x in (a, *others)))


def _packed(name: str, results: Sequence[Array]) -> Sequence[Array]:
    """Where a decorator gives SciPy's function its loop over a stack, the results are a list."""
    function = getattr(sys.modules["scipy.linalg"], name)
    is_decorated = inspect.unwrap(function).__closure__ != function.__closure__
    return list(results) if is_decorated and results[0].ndim > _CORE_RANKS[name] else tuple(results)


def _substitute(
    call: Call, routine: str, factors: tuple[Array, ...], b: Array, **flags: Any
) -> Array:
    columns = b[:, None] if b.ndim == 1 else b
    (x,) = call.compute(routine, (*factors, columns), [(b.dtype, columns.shape[-2:])], **flags)
    return x[..., 0] if b.ndim == 1 else x


def _solve(
    call: Call,
    a: Array,
    b: Array,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Array:
    _admit(check_finite, overwrite_a or overwrite_b, a, b)
    is_positive = assume_a in _POSITIVE
    require((is_positive or assume_a in _GENERAL) and not (transposed and a.dtype.kind == "c"))
    if is_positive and not lower:
        a = a.mT.conj()
    elif transposed and not is_positive:
        a = a.mT
    return _substitute(call, "solve", (a,), b, positive_definite=is_positive)


def _solve_triangular(
    call: Call,
    a: Array,
    b: Array,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    _admit(check_finite, overwrite_b, a, b)
    require(trans in _TRANSPOSES)
    if (form := _TRANSPOSES[trans]) != "N":
        a, lower = a.mT.conj() if form == "C" else a.mT, not lower
    flags = {"upper": not lower, "unit_diagonal": unit_diagonal}
    return _substitute(call, "solve_triangular", (a,), b, **flags)


def _cho_solve(
    call: Call, c_and_lower: Any, b: Array, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    require(isinstance(c_and_lower, (tuple, list)))
    factor, lower = c_and_lower
    _admit(check_finite, overwrite_b, factor, b)
    # `cho_factor` gives a flag for each matrix.
    flags = np.asarray(lower)
    require(flags.dtype.kind == "b" and flags.all() == flags.any())
    return _substitute(call, "cholesky_solve", (factor,), b, upper=not flags.any())


def _lu_solve(
    call: Call,
    lu_and_piv: Any,
    b: Array,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    require(isinstance(lu_and_piv, (tuple, list)))
    lu, pivots = lu_and_piv
    _admit(check_finite, overwrite_b, lu, b)
    require(trans in (0, 1, 2) and type(pivots) is np.ndarray and pivots.shape == lu.shape[:-1])
    factors = lu.conj() if trans == 1 else lu, pivots
    return _substitute(call, "lu_solve", factors, b, adjoint=trans != 0)


def _lu_factor(
    call: Call, a: Array, overwrite_a: bool = False, check_finite: bool = True
) -> Sequence[Array]:
    _admit(check_finite, overwrite_a, a)
    require(not getattr(sys.modules["scipy.linalg.lapack"], "HAS_ILP64", False))
    members = [(a.dtype, a.shape[-2:]), (np.dtype(np.int32), (min(a.shape[-2:]),))]
    return _packed("lu_factor", call.compute("lu_factor", (a,), members))


def _inv(call: Call, a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    # A matrix that is not finite is doubtful, and SciPy then checks it.
    _admit(False, overwrite_a, a)
    return call.compute("inv", (a,), [(a.dtype, a.shape[-2:])])[0]


def _det(call: Call, a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    _admit(check_finite, overwrite_a, a)
    wide = a.astype(np.promote_types(a.dtype, np.float64), copy=False)
    return call.compute("det", (wide,), [(wide.dtype, ())])[0][()]


def _cholesky(
    call: Call,
    a: Array,
    lower: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
) -> Array:
    _admit(check_finite, overwrite_a, a)
    return call.compute("cholesky", (a,), [(a.dtype, a.shape[-2:])], upper=not lower)[0]


def _cho_factor(
    call: Call, a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Sequence[Array]:
    factor = _cholesky(call, a, lower, overwrite_a, check_finite)
    # SciPy promises nothing of the other triangle.
    return _packed("cho_factor", (factor, np.full(a.shape[:-2], lower) if a.ndim > 2 else lower))


def _eigh(
    call: Call,
    a: Array,
    b: Array = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: None = None,
    subset_by_value: None = None,
    driver: None = None,
) -> Any:
    pencil = (a,) if b is None else (a, b)
    _admit(check_finite, overwrite_a or overwrite_b, *pencil)
    require(type == 1 and subset_by_index is subset_by_value is driver is None)
    values = real_type(a.dtype), a.shape[-1:]
    if eigvals_only:
        return call.compute("eigvalsh", pencil, [values], upper=not lower)[0]
    members = [values, (a.dtype, a.shape[-2:])]
    return _packed("eigh", call.compute("eigh", pencil, members, upper=not lower))


def _eigvalsh(call: Call, a: Array, b: Array = None, **options: Any) -> Any:
    return _eigh(call, a, b, eigvals_only=True, **options)


def _svd(
    call: Call,
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
) -> Any:
    _admit(False, overwrite_a, a)
    m, n = a.shape[-2:]
    k = min(m, n)
    values = real_type(a.dtype), (k,)
    if not compute_uv:
        return call.compute("svdvals", (a,), [values])[0]
    u, vh = ((m, m), (n, n)) if full_matrices else ((m, k), (k, n))
    members = [(a.dtype, u), values, (a.dtype, vh)]
    return _packed("svd", call.compute("svd", (a,), members, full_matrices=full_matrices))


def _svdvals(call: Call, a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    return _svd(call, a, compute_uv=False, overwrite_a=overwrite_a)


def _pinv(call: Call, a: Array, *, rtol: float | None = None, check_finite: bool = True) -> Array:
    _admit(False, False, a)
    m, n = a.shape[-2:]
    rtol = max(m, n) * np.finfo(a.dtype).eps if rtol is None else rtol
    require(np.ndim(rtol) == 0)
    return call.compute("pinv", (a,), [(a.dtype, (n, m))], rtol=float(rtol))[0]


def _qr(
    call: Call,
    a: Array,
    overwrite_a: bool = False,
    *,
    mode: str = "full",
    check_finite: bool = True,
) -> Sequence[Array]:
    _admit(check_finite, overwrite_a, a)
    require(mode in ("full", "economic"))
    m, n = a.shape[-2:]
    inner, form = (m, "complete") if mode == "full" else (min(m, n), "reduced")
    members = [(a.dtype, (m, inner)), (a.dtype, (inner, n))]
    return _packed("qr", call.compute("qr", (a,), members, mode=form))


def _expm(call: Call, A: Array) -> Array:
    _admit(False, False, A)
    return call.compute("expm", (A,), [(A.dtype, A.shape[-2:])])[0]


# Of each function's first result, for one matrix.
_CORE_RANKS: Final = {"cho_factor": 2, "eigh": 1, "lu_factor": 2, "qr": 2, "svd": 2}
# By SciPy's name, the routine and the stand-in.
_STAND_INS: Final[dict[str, tuple[str, StandIn]]] = {
    "cho_factor": ("cholesky", _cho_factor),
    "cho_solve": ("cholesky_solve", _cho_solve),
    "cholesky": ("cholesky", _cholesky),
    "det": ("det", _det),
    "eigh": ("eigh", _eigh),
    "eigvalsh": ("eigvalsh", _eigvalsh),
    "expm": ("expm", _expm),
    "inv": ("inv", _inv),
    "lu_factor": ("lu_factor", _lu_factor),
    "lu_solve": ("lu_solve", _lu_solve),
    "pinv": ("pinv", _pinv),
    "qr": ("qr", _qr),
    "solve": ("solve", _solve),
    "solve_triangular": ("solve_triangular", _solve_triangular),
    "svd": ("svd", _svd),
    "svdvals": ("svdvals", _svdvals),
}
