"""The problems that are timed, and the check of their answers."""

from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from matstack._bench.operands import adjoint
from matstack._types import Array

OPS: Final = ("matmul", "solve", "inv", "cholesky", "qr", "svd", "eigh")
DTYPES: Final = ("float32", "float64", "complex64", "complex128")
SIZES: Final = (3, 4, 8, 16, 32, 64, 128)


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
            equations = [(np.tril(factor), adjoint(factor), a)]
        case "qr", [a, q, r]:
            equations = [(q, np.triu(r), a), (adjoint(q), q, identity)]
        case "svd", [a, u, s, vh]:
            equations = [(u * s[:, None], vh, a), *((adjoint(x), x, identity) for x in (u, vh))]
        case "eigh", [a, w, v]:
            equations = [(v * w[:, None], adjoint(v), a), (adjoint(v), v, identity)]
    norm = np.linalg.matrix_norm
    errors = [norm(left @ right - want) / norm(want) for left, right, want in equations]
    return float(np.max(errors) / (n * np.finfo(samples[0].dtype).eps))
