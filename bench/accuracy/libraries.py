"""matstack and LAPACK behind one interface: NumPy stacks in, and (result, status) out."""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.linalg

import matstack as ms
from matstack._bench.operands import adjoint

from .errors import default_rtol
from .precise import Array

Outcome = tuple[Any, Array]
# Takes a function's name, and then its arguments.
Library = Callable[..., Outcome]


def map_arrays(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map_arrays(function, item) for item in value)
    return function(value)


def _on_matstack(name: str, *arguments: Any, **options: Any) -> Outcome:
    if hasattr(ms.with_status, name):
        return getattr(ms.with_status, name)(*arguments, **options)
    return getattr(ms, name)(*arguments, **options), np.zeros(len(arguments[0]), np.int32)


def _calls(name: str, arguments: Sequence[Any], alone: bool, options: Any) -> list[Outcome]:
    """One for the stack, or one for each of its matrices."""
    parts = [slice(k, k + 1) for k in range(len(arguments[0]))] if alone else [slice(None)]
    return [
        _on_matstack(
            name, *(x if isinstance(x, (int, float)) else x[part] for x in arguments), **options
        )
        for part in parts
    ]


def _joined(join: Callable[[Any], Array], parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(_joined(join, column) for column in zip(*parts, strict=True))
    return join(parts)


def on_numpy(name: str, *arguments: Any, alone: bool = False, **options: Any) -> Outcome:
    return _joined(np.concatenate, _calls(name, arguments, alone, options))


def on_torch(
    device: str, name: str, *arguments: Any, alone: bool = False, **options: Any
) -> Outcome:
    """Copies just once each way, since every wait costs a turn on a GPU that processes share."""
    import torch

    def join(parts: Sequence[Any]) -> Array:
        return torch.cat([torch.as_tensor(x) for x in parts]).numpy(force=True)

    placed = [torch.tensor(x, device=device) if isinstance(x, np.ndarray) else x for x in arguments]
    return _joined(join, _calls(name, placed, alone, options))


def on_lapack(name: str, *arguments: Any, **options: Any) -> Outcome:
    """Through SciPy, because NumPy would compute single precision in double."""
    results = []
    with warnings.catch_warnings(action="ignore"):
        for index in range(len(arguments[0])):
            one = [x[index] if isinstance(x, np.ndarray) else x for x in arguments]
            try:
                results.append(_LAPACK[name](*one, **options))
            except (np.linalg.LinAlgError, ValueError):
                results.append(None)
    status = np.array([result is None for result in results], np.int32)
    stand_in = next((result for result in results if result is not None), arguments[0][0])
    results = [stand_in if result is None else result for result in results]
    if isinstance(stand_in, tuple):
        return tuple(np.stack(part) for part in zip(*results, strict=True)), status
    return np.stack(results), status


def _routine(name: str, *arrays: Array, **options: Any) -> list[Any]:
    *results, info = scipy.linalg.get_lapack_funcs(name, arrays[:1])(*arrays, **options)
    if info != 0:
        raise np.linalg.LinAlgError(name)
    return results


def _slogdet(a: Array) -> tuple[Array, Array]:
    lu, pivots = scipy.linalg.lu_factor(a)
    swaps = np.count_nonzero(pivots != np.arange(len(a)))
    return np.sign(lu.diagonal()).prod() * (-1) ** int(swaps), np.log(abs(lu.diagonal())).sum()


def _solve(a: Array, b: Array, pivot: bool = True, positive_definite: bool = False) -> Array:
    return _routine("posv", a, b)[1] if positive_definite else _routine("gesv", a, b)[2]


def _solve_triangular(a: Array, b: Array, upper: bool, left: bool = True) -> Array:
    x = _routine("trtrs", a, b if left else b.T, lower=not upper, trans=int(not left))[0]
    return x if left else x.T


def _qr(a: Array, mode: str = "reduced") -> Any:
    q, r = scipy.linalg.qr(a, mode="full" if mode == "complete" else "economic")
    return r if mode == "r" else (q, r)


def _lstsq(a: Array, b: Array, full_rank: bool = False) -> tuple[Array, int]:
    rows, columns = a.shape
    if full_rank:
        padded = np.pad(b, ((0, max(0, columns - rows)), (0, 0)))
        return _routine("gels", a, padded)[1][:columns], min(rows, columns) * a.any()
    x, _, rank, _ = scipy.linalg.lstsq(a, b, cond=default_rtol(np.finfo(a.dtype), a))
    return x, rank


def _singular_values(a: Array) -> Array:
    """With the vectors, since LAPACK's method for values alone may never return."""
    return scipy.linalg.svd(a, full_matrices=False)[1]


def _matrix_rank(a: Array, rtol: float) -> Array:
    s = _singular_values(a)
    return (s > rtol * s[0]).sum()


def _cond(a: Array) -> Array:
    s = _singular_values(a)
    return s[0] / s[-1] if s[-1] > 0 else s.dtype.type(np.inf)


def _polar(a: Array, rotation: bool = False) -> tuple[Array, Array]:
    u, s, vh = scipy.linalg.svd(a, full_matrices=False)
    if rotation and scipy.linalg.det(u @ vh) < 0:
        u[:, -1], s[-1] = -u[:, -1], -s[-1]
    return u @ vh, (adjoint(vh) * s) @ vh


def _eig(a: Array, right: bool) -> Any:
    """At the largest scale that geev leaves alone.

    Some builds get its own scaling wrong, and its real 2x2 blocks lose values that are under eps.
    """
    info = np.finfo(a.dtype)
    excess = int(np.frexp(abs(a).max())[1]) - (-info.minexp // 2 - info.nmant - 2)
    scale = np.ldexp(np.longdouble(1), excess)
    result = scipy.linalg.eig((a / scale).astype(a.dtype), right=right)
    values = ((result[0] if right else result) * scale).astype(np.result_type(a, 1j))
    return (values, result[1]) if right else values


def _function(name: str) -> Callable[..., Array]:
    """SciPy has no Hermitian forms, and may widen a result's type."""

    def compute(a: Array, *constants: float, hermitian: bool = False) -> Array:
        if hermitian:
            values, vectors = scipy.linalg.eigh(a)
            mapped = np.exp(values) if name == "expm" else np.sqrt(np.maximum(values, 0))
            return (vectors * mapped) @ adjoint(vectors)
        x = getattr(scipy.linalg, name)(a, *constants)
        return (x if np.iscomplexobj(a) else x.real).astype(a.dtype)

    return compute


def _cholesky_pivoted(a: Array) -> tuple[Array, Array, Array]:
    lower, order, rank, _ = scipy.linalg.get_lapack_funcs("pstrf", [a])(a, lower=True)
    return np.tril(lower) * (np.arange(len(a)) < rank), order - 1, np.int32(rank)


def _solve_tridiagonal(below: Array, diagonal: Array, above: Array, b: Array) -> Array:
    return _solve_banded(
        np.array([np.roll([*above, 0], 1), diagonal, [*below, 0]], b.dtype), b, 1, 1
    )


def _solve_banded(bands: Array, b: Array, below: int, above: int) -> Array:
    return scipy.linalg.solve_banded((below, above), bands, b)


_LAPACK: dict[str, Callable[..., Any]] = {
    "matmul": np.matmul,
    "matrix_power": np.linalg.matrix_power,
    "solve": _solve,
    "inv": lambda a: _routine("getri", *_routine("getrf", a))[0],
    "det": lambda a: a.dtype.type(scipy.linalg.det(a)),
    "slogdet": _slogdet,
    "lu_factor": scipy.linalg.lu_factor,
    "lu_solve": lambda lu, pivots, b, adjoint=False: scipy.linalg.lu_solve(
        (lu, pivots), b, trans=2 * adjoint
    ),
    "solve_triangular": _solve_triangular,
    "inv_triangular": lambda a, upper: _routine("trtri", a, lower=not upper)[0],
    "cholesky": lambda a: _routine("potrf", a, lower=True)[0],
    "cholesky_solve": lambda factor, b: _routine("potrs", factor, b, lower=True)[0],
    "qr": _qr,
    "lstsq": _lstsq,
    "svd": scipy.linalg.svd,
    "svdvals": _singular_values,
    "pinv": scipy.linalg.pinv,
    "matrix_rank": _matrix_rank,
    "cond": _cond,
    "polar": _polar,
    "eigh": lambda a, b=None: scipy.linalg.eigh(a, b, driver="evd" if b is None else "gvd"),
    "eigvalsh": functools.partial(scipy.linalg.eigvalsh, driver="evd"),
    "eig": functools.partial(_eig, right=True),
    "eigvals": functools.partial(_eig, right=False),
    "schur": scipy.linalg.schur,
    "solve_sylvester": scipy.linalg.solve_sylvester,
    **{name: _function(name) for name in ("expm", "logm", "sqrtm", "fractional_matrix_power")},
    "qr_pivoted": functools.partial(scipy.linalg.qr, mode="economic", pivoting=True),
    "cholesky_pivoted": _cholesky_pivoted,
    "cholesky_update": lambda factor, v: adjoint(_qr(adjoint(np.hstack([factor, v])), "r")),
    "solve_tridiagonal": _solve_tridiagonal,
    "solve_banded": _solve_banded,
    "matrix_norm": lambda a: np.finfo(a.dtype).dtype.type(scipy.linalg.norm(a.ravel())),
}
