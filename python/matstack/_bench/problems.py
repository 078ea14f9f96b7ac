"""The stacks that are timed, and the check of their answers."""

from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from matstack._types import Array

OPS: Final = ("matmul", "solve", "inv", "cholesky", "qr", "svd", "eigh")
DTYPES: Final = ("float32", "float64", "complex64", "complex128")
SIZES: Final = (3, 4, 8, 16, 32, 64, 128)

# A longer stack repeats, since drawing it would take far longer than a GPU's work on it.
_MOST_DISTINCT_BYTES: Final = 16 << 20


def make_operands(
    op: str, dtype: str, n: int, stack_bytes: int, from_numpy: Callable[[Array], Array] = np.asarray
) -> list[Array]:
    matrix_bytes = n * n * np.dtype(dtype).itemsize
    count = max(1, stack_bytes // matrix_bytes)
    distinct = min(count, max(1, _MOST_DISTINCT_BYTES // matrix_bytes))
    rng = np.random.default_rng(n)

    def normal(columns: int) -> Array:
        parts = 2 if np.dtype(dtype).kind == "c" else 1
        shape = (distinct, n, parts * columns)
        return rng.standard_normal(shape, dtype=np.finfo(dtype).dtype).view(dtype)

    a = normal(n)
    if op in ("solve", "inv"):
        # One dominant entry in each row and column: safe to invert, but only by pivoting.
        columns = rng.permuted(np.tile(np.arange(n), (distinct, 1)), axis=1)
        a[np.arange(distinct)[:, None], np.arange(n), columns] += 4 * n**0.5
    elif op == "cholesky":
        a = a @ _adjoint(a) + n * np.eye(n, dtype=dtype)
    elif op == "eigh":
        a = a + _adjoint(a)
    operands = [a, normal(n if op == "matmul" else 1)] if op in ("matmul", "solve") else [a]
    repeated = from_numpy(np.arange(count) % distinct)
    return [from_numpy(x)[repeated] for x in operands]


def worst_error(
    op: str,
    operands: Sequence[Array],
    results: Sequence[Array],
    to_numpy: Callable[[Array], Array] = np.asarray,
) -> float:
    """The largest residual or loss of orthogonality in a sample of the stack, over n * eps."""
    count, n, _ = operands[0].shape
    sample = np.linspace(0, count - 1, min(count, 16), dtype=int)
    identity = np.eye(n)
    equations: list[tuple[Array, Array, Array]]
    samples = [to_numpy(x[sample]) for x in (*operands, *results)]
    match op, [x.astype(np.complex128) for x in samples]:
        case "matmul", [a, b, product]:
            equations = [(a, b, product)]
        case "solve", [a, b, x]:
            equations = [(a, x, b)]
        case "inv", [a, inverse]:
            equations = [(a, inverse, identity)]
        case "cholesky", [a, factor]:
            equations = [(np.tril(factor), _adjoint(factor), a)]
        case "qr", [a, q, r]:
            equations = [(q, np.triu(r), a), (_adjoint(q), q, identity)]
        case "svd", [a, u, s, vh]:
            equations = [(u * s[:, None], vh, a), *((_adjoint(x), x, identity) for x in (u, vh))]
        case "eigh", [a, w, v]:
            equations = [(v * w[:, None], _adjoint(v), a), (_adjoint(v), v, identity)]
    norm = np.linalg.matrix_norm
    errors = [norm(left @ right - want) / norm(want) for left, right, want in equations]
    return float(np.max(errors) / (n * np.finfo(samples[0].dtype).eps))


def _adjoint(a: Array) -> Array:
    return a.mT.conj()
