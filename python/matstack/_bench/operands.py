"""The random stacks that every benchmark times."""

from collections.abc import Callable
from typing import Final

import numpy as np

from matstack._types import Array

# A longer stack repeats, since drawing it would take far longer than a GPU's work on it.
_MOST_DISTINCT_BYTES: Final = 16 << 20


def make_operands(
    op: str,
    dtype: str,
    count: int,
    rows: int,
    columns: int | None = None,
    *,
    most_distinct: int | None = None,
    from_numpy: Callable[[Array], Array] = np.asarray,
) -> list[Array]:
    """The arguments of `op`, which are the same on every run. Matrices are square by default."""
    if op == "solve_tridiagonal":
        return _tridiagonal_systems(dtype, count, rows, from_numpy)
    columns = columns or rows
    affordable = max(1, _MOST_DISTINCT_BYTES // (rows * columns * np.dtype(dtype).itemsize))
    distinct = min(count, affordable, most_distinct or count)
    rng = np.random.default_rng(rows)

    a = gaussian(rng, (distinct, rows, columns), dtype)
    if op in ("solve", "inv"):
        # One dominant entry in each row and column: safe to invert, but only by pivoting.
        dominant = rng.permuted(np.tile(np.arange(rows), (distinct, 1)), axis=1)
        a[np.arange(distinct)[:, None], np.arange(rows), dominant] += 4 * rows**0.5
    elif op in ("logm", "sqrtm"):
        # No eigenvalue comes near to the negative axis.
        a += 4 * rows**0.5 * np.eye(rows, dtype=dtype)
    elif op in ("cholesky", "logm_hermitian", "sqrtm_hermitian"):
        a = a @ adjoint(a) + rows * np.eye(rows, dtype=dtype)
    elif op in ("eigh", "expm_hermitian"):
        a = a + adjoint(a)
    second = {"matmul": (columns, columns), "solve": (rows, 1), "lstsq": (rows, 1)}.get(op)
    operands = [a, gaussian(rng, (distinct, *second), dtype)] if second else [a]
    repeated = from_numpy(np.arange(count) % distinct)
    return [from_numpy(x)[repeated] for x in operands]


def elements_of(op: str, n: int) -> int:
    """Count those that hold one matrix."""
    return 3 * n if op == "solve_tridiagonal" else n * n


def _tridiagonal_systems(
    dtype: str, count: int, n: int, from_numpy: Callable[[Array], Array]
) -> list[Array]:
    """Rows are dominant in pairs, across the diagonal, so elimination must pivot."""
    distinct = min(count, max(1, _MOST_DISTINCT_BYTES // (4 * n * np.dtype(dtype).itemsize)))
    rng = np.random.default_rng(n)
    below, diagonal, above, b = (gaussian(rng, (distinct, k), dtype) for k in (n - 1, n, n - 1, n))
    for dominant in (below[:, ::2], above[:, ::2], diagonal[:, n // 2 * 2 :]):
        dominant += 16
    repeated = from_numpy(np.arange(count) % distinct)
    return [from_numpy(x)[repeated] for x in (below, diagonal, above, b)]


def gaussian(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Array:
    """The real part of each element, and any imaginary part, is standard normal."""
    parts = 2 if np.dtype(dtype).kind == "c" else 1
    return rng.standard_normal((*shape, parts), dtype=np.finfo(dtype).dtype).view(dtype)[..., 0]


def adjoint(a: Array) -> Array:
    return a.mT.conj() if np.iscomplexobj(a) else a.mT
