"""Relative errors for each matrix. Every array here has been widened.

`info` describes the type under test. Its `tiny` is added to a result's size, since a subnormal
result is rounded by eps·tiny however small it is.
"""

from typing import Any

import numpy as np

from matstack._bench.operands import adjoint

from . import precise
from .precise import Array, column_norms, diagonal, magnitude, norm, product, ratio

Info = np.finfo[Any]
Errors = dict[str, Array]

BACKWARD, FORWARD, ORTHOGONALITY = "backward error", "forward error", "orthogonality"
PLAIN_RESIDUAL, OWN_SIZE = "plain residual", "error by own size"


def _residual(info: Info, a: Array, left: Array, right: Array) -> Array:
    return norm(product(left, right) - a) / (norm(a) + info.tiny)


def _loss(q: Array) -> Array:
    return norm(product(adjoint(q), q) - np.eye(q.shape[-1]))


def _unless(wrong: Array, error: Array) -> Array:
    return np.where(wrong.reshape(len(error), -1).any(axis=-1), np.inf, error)


def _lengths(a: Array) -> Array:
    return np.sqrt((magnitude(a) ** 2).sum(axis=-2))


def matmul(info: Info, c: Array, a: Array, b: Array) -> Errors:
    floor = a.shape[1] * info.tiny
    return {FORWARD: norm(c - product(a, b)) / (norm(a) * norm(b) + floor)}


def cube(info: Info, c: Array, a: Array) -> Errors:
    floor = a.shape[1] * info.tiny
    return {FORWARD: norm(c - product(a, product(a, a))) / (norm(a) ** 3 + floor)}


def solve(info: Info, x: Array, a: Array, b: Array) -> Errors:
    size = norm(a)[:, None] * (column_norms(x) + info.tiny)
    return {BACKWARD: ratio(column_norms(product(a, x) - b), size).max(axis=-1)}


def solve_by_factors(info: Info, x: Array, a: Array, b: Array) -> Errors:
    """The factors in between are results too, and may be subnormal."""
    return {BACKWARD: solve(info, x, a, b)[BACKWARD] * norm(a) / (norm(a) + info.tiny)}


def inv(info: Info, x: Array, a: Array) -> Errors:
    """A stable method makes one of the two residuals small, but not always both."""
    identity = np.eye(a.shape[-1])
    residual = np.minimum(norm(product(a, x) - identity), norm(product(x, a) - identity))
    return {BACKWARD: residual / (norm(a) * (norm(x) + info.tiny))}


def lu_factor(info: Info, result: tuple[Array, Array], a: Array) -> Errors:
    lu, pivots = result
    swapped, each = a.copy(), np.arange(len(a))
    for step, other in enumerate(pivots.T):
        swapped[each, other], swapped[:, step] = swapped[:, step].copy(), swapped[each, other]
    k = pivots.shape[-1]
    lower = np.tril(lu[..., :k], -1) + np.eye(a.shape[1], k)
    return {BACKWARD: _residual(info, swapped, lower, np.triu(lu[:, :k]))}


def _determinant_sensitivity(info: Info, a: Array) -> tuple[Array, Array]:
    """(log, condition): a relative change d in `a` moves the determinant by d·condition·e^log."""
    s = precise.rough_singular_values(a)
    s = np.where(s[:, :1] > 0, s + a.shape[-1] * info.eps * s[:, :1], 1)
    return np.log(s).sum(axis=-1), (s[:, :1] / s).sum(axis=-1)


def det(info: Info, value: Array, a: Array) -> Errors:
    log, condition = _determinant_sensitivity(info, a)
    sign, expected = precise.slogdet(a)
    scaled = ratio(value, magnitude(value)) * np.exp(np.log(magnitude(value)) - log)
    floor = np.exp(np.log(float(info.tiny)) - log)
    error = magnitude(scaled - sign * np.exp(expected - log)) / (condition + floor)
    may_overflow = (log > np.log(float(info.max)) - 1) & np.isinf(value)
    return {BACKWARD: np.where(may_overflow, 0, error)}


def slogdet(
    info: Info, result: tuple[Array, Array], a: Array, rounding: Array | float = 0
) -> Errors:
    log, condition = _determinant_sensitivity(info, a)
    scaled, expected = (sign * np.exp(size - log) for sign, size in (result, precise.slogdet(a)))
    # Rounding the logarithm is a relative error of eps·|log| in the determinant.
    return {
        BACKWARD: magnitude(scaled - expected) / (condition + abs(log) / a.shape[-1] + rounding)
    }


def cholesky(info: Info, lower: Array, a: Array) -> Errors:
    return {BACKWARD: _residual(info, a, np.tril(lower), adjoint(lower))}


def qr(info: Info, result: tuple[Array, Array], a: Array) -> Errors:
    q, r = result
    error = _unless(np.tril(r, -1) != 0, _residual(info, a, q, r))
    return {BACKWARD: error, ORTHOGONALITY: _loss(q)}


def r_alone(info: Info, r: Array, a: Array) -> Errors:
    """Some Q gives a = Q·r exactly when the Gram matrices agree."""
    size = (norm(a) + info.tiny) * (norm(a.mT) + info.tiny)
    return {BACKWARD: norm(product(adjoint(r), r) - product(adjoint(a), a)) / size}


def default_rtol(info: Info, a: Array) -> float:
    return min(max(a.shape[-2:]) * float(info.eps), float(info.eps) ** 0.5)


def _rank_error(s: Array, rank: Array, rtol: float) -> Array:
    """How far the singular values must move to make `rank` right."""
    relative = ratio(s, s[:, :1]) - rtol
    kept = np.arange(s.shape[-1]) < rank[:, None]
    return np.maximum(0, np.where(kept, -relative, relative).max(axis=-1))


def matrix_rank(info: Info, rank: Array, a: Array) -> Errors:
    return {BACKWARD: _rank_error(precise.rough_singular_values(a), rank, float(info.eps) ** 0.5)}


def lstsq(
    info: Info, result: tuple[Array, Array], a: Array, b: Array, full_rank: bool = False
) -> Errors:
    x, rank = result
    unit, scale = precise.normalise(a)
    _, s, vh = precise.rough_svd(unit)
    s, vh = s * scale[:, None], vh.astype(a.dtype)

    # Karlson and Waldén's estimate of the least change in a and b that makes x a minimiser.
    residual, largest = b - product(a, x), s[:, :1]
    reach = np.hypot(_lengths(x) + info.tiny, ratio(_lengths(b), largest))
    weights = np.hypot(s[:, :, None] * reach[:, None], _lengths(residual)[:, None])
    gradient = magnitude(product(vh, product(adjoint(a), residual)))
    error = ratio(_lengths(ratio(gradient, weights)), largest).max(axis=-1)

    # The least x has nothing along the cut directions, which turn by the change over the gap.
    kept = np.arange(s.shape[-1]) < rank[:, None]
    gap = s.min(axis=-1, where=kept, initial=np.inf) - s.max(axis=-1, where=~kept, initial=0)
    outside = x - product(adjoint(vh), product(vh, x) * kept[:, :, None])
    turn = (_lengths(outside) / (_lengths(x) + info.tiny)).max(axis=-1)
    error = np.maximum(error, np.where(rank > 0, turn * gap / s[:, 0], turn))
    if not full_rank:
        error = np.maximum(error, _rank_error(s, rank, default_rtol(info, a)))
    return {BACKWARD: error}


def pinv(info: Info, x: Array, a: Array) -> Errors:
    """Penrose's four conditions. As with `inv`, one of the two products may lose the condition."""
    ax, xa, x_size = product(a, x), product(x, a), norm(x) + info.tiny
    asymmetries = np.array([norm(ax - adjoint(ax)), norm(xa - adjoint(xa))])
    residuals = [
        ratio(norm(product(ax, a) - a), norm(a)),
        norm(product(xa, x) - x) / x_size,
        asymmetries.min(axis=0),
        asymmetries.max(axis=0) / np.maximum(1, norm(a) * x_size),
    ]
    return {BACKWARD: ratio(np.max(residuals, axis=0), norm(a) * x_size)}


def svd(info: Info, result: tuple[Array, Array, Array], a: Array) -> Errors:
    u, s, vh = result
    k = s.shape[-1]
    error = _residual(info, a, u[:, :, :k] * s[:, None], vh[:, :k])
    return {
        BACKWARD: _unless(np.diff(s, append=0) > 0, error),
        ORTHOGONALITY: np.maximum(_loss(u), _loss(adjoint(vh))),
    }


def _spectrum_error(info: Info, values: Array, expected: Array) -> Array:
    return abs(values - expected).max(axis=-1) / (abs(expected).max(axis=-1) + info.tiny)


def svdvals(info: Info, s: Array, a: Array) -> Errors:
    return {BACKWARD: _spectrum_error(info, s, precise.singular_values(a))}


def cond(info: Info, value: Array, a: Array) -> Errors:
    s = precise.singular_values(a)
    return {BACKWARD: abs(1 / value - ratio(s[:, -1], s[:, 0]))}


def polar(info: Info, result: tuple[Array, Array], a: Array, rotation: bool = False) -> Errors:
    u, p = result
    # The trace of p is largest, and u nearest to a, when at most the last value is negative.
    s = precise.rough_singular_values(a)
    if rotation:
        s[:, -1] *= precise.slogdet(a)[0]
    trace = abs(diagonal(p).real.sum(axis=-1) - s.sum(axis=-1)) / p.shape[-1]
    shape = np.maximum(trace, norm(p - adjoint(p))) / (norm(a) + info.tiny)
    loss = _loss(u if a.shape[1] >= a.shape[2] else adjoint(u))
    if rotation:
        loss = _unless(np.linalg.det(precise.as_double(u)) < 0, loss)
    return {BACKWARD: np.maximum(_residual(info, a, u, p), shape), ORTHOGONALITY: loss}


def eigh(info: Info, result: tuple[Array, Array], a: Array) -> Errors:
    w, v = result
    error = _residual(info, a, v * w[:, None], adjoint(v))
    return {BACKWARD: _unless(np.diff(w) < 0, error), ORTHOGONALITY: _loss(v)}


def generalised_eigh(info: Info, result: tuple[Array, Array], a: Array, b: Array) -> Errors:
    """Over the condition of b, which any method that goes through Cholesky pays."""
    w, v = result
    s = precise.rough_singular_values(b)
    condition, bv = s[:, 0] / s[:, -1], product(b, v)
    size = (norm(a) + info.tiny * norm(b)) * norm(v)
    error = norm(product(a, v) - bv * w[:, None]) / size / condition
    return {
        BACKWARD: _unless(np.diff(w) < 0, error),
        ORTHOGONALITY: norm(product(adjoint(v), bv) - np.eye(a.shape[-1])) / condition,
    }


def eigvalsh(info: Info, w: Array, a: Array) -> Errors:
    error = _spectrum_error(info, w, precise.hermitian_eigenvalues(a))
    return {BACKWARD: _unless(np.diff(w) < 0, error)}


def eig(info: Info, result: tuple[Array, Array], a: Array) -> Errors:
    w, v = result
    residuals = column_norms(product(a, v) - v * w[:, None]) / column_norms(v)
    plain = residuals.max(axis=-1) / (norm(a) + info.tiny)
    error = np.maximum(eigvals(info, w, a)[BACKWARD], abs(_lengths(v) - 1).max(axis=-1))
    return {BACKWARD: error, PLAIN_RESIDUAL: plain}


def eigvals(info: Info, w: Array, a: Array) -> Errors:
    """Two power sums cover all the values. One of them is also tried as a shift."""
    n, size = a.shape[-1], np.sqrt((_lengths(a) ** 2).sum(axis=-1)) + info.tiny
    first = magnitude(w.sum(axis=-1) - diagonal(a).sum(axis=-1)) / size
    second = magnitude((w * w).sum(axis=-1) - np.einsum("kij,kji->k", a, a)) / (2 * size**2)
    shift = w[np.arange(len(w)), np.arange(len(w)) % n]
    distance = precise.rough_singular_values(a - shift[:, None, None] * np.eye(n))[:, -1] / size
    return {BACKWARD: np.max([first, second, distance], axis=0)}
