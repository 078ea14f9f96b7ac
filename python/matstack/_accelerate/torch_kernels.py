"""The operators behind torch.linalg, computed by matstack.

Each has its operator's signature and returns its results in PyTorch's own layout, usually
column-major, which compiled code relies on.
"""

import functools
import itertools
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

import torch
from torch import Tensor

from matstack._accelerate.report import require
from matstack._adapters.torch import TorchAdapter
from matstack._dispatch import WITH_STATUS, run
from matstack._native import Handle
from matstack._types import DType, Shape

# By (A is complex, A is contiguous): whether an operator saves the LU of A's transpose for its
# backward pass, rather than that of A. Cases in which it saves neither are missing.
_SavedLu: TypeAlias = Mapping[tuple[bool, bool], bool]


@functools.cache
def for_this_version() -> dict[str, tuple[str, Callable[..., Any]]]:
    """By operator, the name to report and the kernel. Call it before any is registered."""
    aten = torch.ops.aten
    saved_by_solve = _find_saved_lu(lambda a: aten._linalg_solve_ex(a, a)[1])
    saved_by_det = _find_saved_lu(lambda a: aten._linalg_det(a)[1])
    saved_by_slogdet = _find_saved_lu(lambda a: aten._linalg_slogdet(a)[2])
    return {
        "_linalg_det": ("torch.linalg.det", functools.partial(_det, saved_by_det)),
        "_linalg_eigh": ("torch.linalg.eigh", _eigh),
        "_linalg_eigvals": ("torch.linalg.eigvals", _eigvals),
        "_linalg_slogdet": ("torch.linalg.slogdet", functools.partial(_slogdet, saved_by_slogdet)),
        "_linalg_solve_ex": ("torch.linalg.solve", functools.partial(_solve, saved_by_solve)),
        "_linalg_svd": ("torch.linalg.svd", _svd),
        "cholesky_solve": ("torch.cholesky_solve", _cholesky_solve),
        "linalg_cholesky_ex": ("torch.linalg.cholesky", _cholesky),
        "linalg_eig": ("torch.linalg.eig", _eig),
        "linalg_inv_ex": ("torch.linalg.inv", _inv),
        "linalg_lstsq": ("torch.linalg.lstsq", _lstsq),
        "linalg_lu_factor_ex": ("torch.linalg.lu_factor", _lu_factor),
        "linalg_lu_solve": ("torch.linalg.lu_solve", _lu_solve),
        "linalg_qr": ("torch.linalg.qr", _qr),
        "linalg_solve_triangular": ("torch.linalg.solve_triangular", _solve_triangular),
    }


def _find_saved_lu(saved_lu: Callable[[Tensor], Tensor]) -> _SavedLu:
    """Ask PyTorch, whose choice changes between versions."""
    found = {}
    for dtype, contiguous in itertools.product((torch.float32, torch.complex64), (False, True)):
        unit = 1j if dtype.is_complex else 1
        a = torch.tensor([[4, 2 * unit], [1, 4]], dtype=dtype, device="cpu")
        a = a if contiguous else a.mT.contiguous().mT
        for transposed in (False, True):
            if torch.allclose(saved_lu(a), torch.linalg.lu_factor(a.mT if transposed else a).LU):
                found[dtype.is_complex, contiguous] = transposed
    return found


class _ColumnMajor(TorchAdapter):
    """Has matrices written column-major, since copying one can cost as much as factoring it."""

    def __init__(self, operands: Collection[Tensor]) -> None:
        super().__init__(next(iter(operands)))
        self._matrix_axes = max(operand.ndim for operand in operands)

    def allocate(self, dtype: DType, shape: Shape) -> Handle:
        if len(shape) != self._matrix_axes:
            return super().allocate(dtype, shape)
        transpose = super().allocate(dtype, (*shape[:-2], shape[-1], shape[-2]))
        return self.read(transpose.owner.mT, dtype)


def _run(function: str, arrays: tuple[Tensor, ...], check: object, **options: object) -> Any:
    adapter = _ColumnMajor(arrays)
    return run(function, arrays, options, check=check, fields=lambda *each: each, adapter=adapter)


def _run_without_waiting(
    function: str, arrays: tuple[Tensor, ...], check_errors: bool = False, **options: object
) -> tuple[Tensor, ...]:
    """Return the results, then the status. Failures go to PyTorch unless that adds a wait."""
    results, status = _run(function, arrays, WITH_STATUS, **options)
    require(not ((check_errors or status.is_cpu) and status.any()))
    return *results, status


def _require_system(a: Tensor, b: Tensor) -> None:
    require(b.dtype == a.dtype and b.ndim >= 2)


def _saves_transpose(saved: _SavedLu, a: Tensor) -> bool:
    case = a.is_complex(), a.is_contiguous()
    require(case in saved)
    return saved[case]


def _factors_of_det(saved: _SavedLu, a: Tensor) -> tuple[Tensor, ...]:
    """The permutation's sign, U's diagonal, and the LU and pivots to save."""
    lu, pivots = _run("lu_factor", (a.mT if _saves_transpose(saved, a) else a,), False, pivot=True)
    swaps = (pivots != torch.arange(a.shape[-1], dtype=pivots.dtype, device=a.device)).sum(-1)
    return 1 - 2 * (swaps & 1), lu.diagonal(0, -2, -1), lu, pivots.add_(1)


def _det(saved: _SavedLu, a: Tensor) -> tuple[Tensor, ...]:
    sign, diagonal, *factors = _factors_of_det(saved, a)
    return sign * diagonal.prod(-1), *factors


def _slogdet(saved: _SavedLu, a: Tensor) -> tuple[Tensor, ...]:
    sign, diagonal, *factors = _factors_of_det(saved, a)
    return sign * diagonal.sgn().prod(-1), diagonal.abs().log_().sum(-1), *factors


def _solve(
    saved: _SavedLu, a: Tensor, b: Tensor, *, left: bool = True, check_errors: bool = False
) -> tuple[Tensor, ...]:
    is_vector = b.ndim == 1 or b.shape == a.shape[:-1]
    b = b[..., None] if is_vector else b
    transposed = _saves_transpose(saved, a)
    _require_system(a, b)
    require((left or not is_vector) and not (transposed and a.is_complex()))
    arrays = (a.mT if transposed else a,)
    lu, pivots, status = _run_without_waiting("lu_factor", arrays, check_errors, pivot=True)
    x = _substitute(lu, pivots, b, left, adjoint=transposed)
    if is_vector:
        # PyTorch lays out a stack of vectors as if it were matrices.
        x = x[:, 0] if x.ndim == 2 else x[..., 0].mT.contiguous().mT
    return x, lu, pivots.add_(1), status


def _substitute(lu: Tensor, pivots: Tensor, b: Tensor, left: bool, adjoint: bool) -> Tensor:
    if not left:
        return _substitute(lu, pivots, b.mH, True, not adjoint).mH.resolve_conj()
    arrays = (lu, pivots, b)
    return _run_without_waiting("lu_solve", arrays, adjoint=adjoint)[0]


def _lu_factor(a: Tensor, *, pivot: bool = True, check_errors: bool = False) -> tuple[Tensor, ...]:
    require(pivot)
    lu, pivots, status = _run_without_waiting("lu_factor", (a,), check_errors, pivot=True)
    return lu, pivots.add_(1), status


def _lu_solve(
    lu: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    _require_system(lu, b)
    require(pivots.dtype == torch.int32 and pivots.shape == lu.shape[:-1])
    return _substitute(lu, pivots - 1, b, left, adjoint)


def _inv(a: Tensor, *, check_errors: bool = False) -> tuple[Tensor, ...]:
    return _run_without_waiting("inv", (a,), check_errors)


def _solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    _require_system(a, b)
    options = {"upper": upper, "left": left, "unit_diagonal": unitriangular}
    x = _run_without_waiting("solve_triangular", (a, b), **options)[0]
    return x.contiguous() if a.is_conj() and a.mT.is_contiguous() else x


def _cholesky(a: Tensor, *, upper: bool = False, check_errors: bool = False) -> tuple[Tensor, ...]:
    factor, status = _run_without_waiting("cholesky", (a,), check_errors, upper=upper)
    # PyTorch reports input that is not finite as a failed pivot, and a negative status as its bug.
    return factor, status if status.is_cpu else status.masked_fill_(status < 0, 1)


def _cholesky_solve(b: Tensor, factor: Tensor, upper: bool = False) -> Tensor:
    _require_system(b, factor)
    return _run_without_waiting("cholesky_solve", (factor, b), upper=upper)[0]


def _qr(a: Tensor, mode: str = "reduced") -> tuple[Tensor, Tensor]:
    q, r = _run("qr", (a,), False, mode=mode)
    return a.new_empty(0) if mode == "r" else q, r


def _svd(
    a: Tensor, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    require(driver is None)
    if not compute_uv:
        return a.new_empty(0), _svdvals(a), a.new_empty(0)
    u, s, vh = _run("svd", (a,), True, full_matrices=full_matrices)
    # cuSOLVER's Vh is row-major.
    return u, s, vh.contiguous() if a.is_cuda else vh


def _svdvals(a: Tensor) -> Any:
    return _run("svdvals", (a,), True)[0]


def _eigh(a: Tensor, triangle: str = "L", compute_v: bool = True) -> Any:
    require(triangle.upper() in ("L", "U"))
    upper = triangle.upper() == "U"
    if not compute_v:
        return *_run("eigvalsh", (a,), True, upper=upper), a.new_empty(0)
    return _run("eigh", (a,), True, upper=upper)


def _eig(a: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = _run("eig", (a,), True)
    # On CUDA, PyTorch's are row-major.
    return values, vectors.contiguous() if a.is_cuda else vectors


def _eigvals(a: Tensor) -> Any:
    return _run("eigvals", (a,), True)[0]


def _lstsq(
    a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> tuple[Tensor, ...]:
    """The driver decides which results are filled in."""
    drivers = ("gels",) if a.is_cuda else ("gelsy", "gels", "gelsd", "gelss")
    driver = drivers[0] if driver is None else driver
    is_vector = b.ndim == 1 or b.shape == a.shape[:-1]
    b = b[..., None] if is_vector else b
    require(driver in drivers and b.dtype == a.dtype and b.shape[:-1] == a.shape[:-1])
    require(rcond is None or 0 < rcond < 1)
    x, rank = _run("lstsq", (a, b), True, rtol=rcond, full_rank=driver == "gels")

    rows, columns = a.shape[-2:]
    residuals = a.real.new_empty(0)
    if rows > columns and (driver == "gels" or (driver != "gelsy" and (rank == columns).all())):
        residuals = (b - a @ x).abs().square().sum(-2)
    return (
        x[..., 0] if is_vector else x,
        residuals,
        rank.new_empty(0, dtype=torch.int64) if driver == "gels" else rank.long(),
        _svdvals(a) if driver in ("gelsd", "gelss") else a.real.new_empty(0),
    )
