"""The problems that are timed, and the check of their answers."""

from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from matstack._bench.operands import adjoint
from matstack._types import Array

OPS: Final = ("matmul", "solve", "inv", "cholesky", "qr", "svd", "eigh")
# These are timed only when they are asked for.
HERMITIAN_OPS: Final = ("expm_hermitian", "logm_hermitian", "sqrtm_hermitian")
MORE_OPS: Final = (
    *("eig", "schur", "expm", "logm", "sqrtm", *HERMITIAN_OPS, "qr_pivoted", "solve_tridiagonal"),
)
DTYPES: Final = ("float32", "float64", "complex64", "complex128")
SIZES: Final = (3, 4, 8, 16, 32, 64, 128)


def worst_error(
    op: str,
    operands: Sequence[Array],
    results: Sequence[Array],
    to_numpy: Callable[[Array], Array] = np.asarray,
) -> float:
    """The largest residual or loss of orthogonality in a sample of the stack, over n * eps."""
    count, n = operands[-1].shape[:2]
    sample = np.linspace(0, count - 1, min(count, 16), dtype=int)
    identity = np.eye(1 if op == "solve_tridiagonal" else n)
    equations: list[tuple[Array, Array, Array]]
    samples = [to_numpy(x[sample]) for x in (*operands, *results)]
    match op.removesuffix("_hermitian"), [x.astype(np.complex128) for x in samples]:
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
        case "eig", [a, w, v]:
            lengths = np.linalg.norm(v, axis=1)[:, None] * identity
            equations = [(a, v, v * w[:, None]), (lengths, identity, identity)]
        case "schur", [a, t, z]:
            equations = [(z @ np.triu(t, -1), adjoint(z), a), (adjoint(z), z, identity)]
        case "expm", [a, x]:
            equations = [(x, identity, _exponential(a))]
        case "logm", [a, x]:
            equations = [(_exponential(x), identity, a)]
        case "sqrtm", [a, x]:
            equations = [(x, x, a)]
        case "qr_pivoted", [a, q, r, _]:
            permuted = np.take_along_axis(a, samples[-1][:, None], 2)
            equations = [(q, np.triu(r), permuted), (adjoint(q), q, identity)]
        case "solve_tridiagonal", [below, diagonal, above, b, x]:
            found = diagonal * x
            found[:, 1:] += below * x[:, :-1]
            found[:, :-1] += above * x[:, 1:]
            equations = [(found[..., None], identity, b[..., None])]
    norm = np.linalg.matrix_norm
    errors = [norm(left @ right - want) / norm(want) for left, right, want in equations]
    return float(np.max(errors) / (n * np.finfo(samples[0].dtype).eps))


def _exponential(a: Array) -> Array:
    import scipy.linalg

    return scipy.linalg.expm(a) if np.isfinite(a).all() else a
