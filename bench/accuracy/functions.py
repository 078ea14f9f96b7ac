"""Relative errors of the matrix functions, and of the factorisations that they and pivoting bring.

Arguments are as in errors.py.
"""

import numpy as np

from matstack._bench.operands import adjoint

from . import errors
from .errors import BACKWARD, FORWARD, Errors, Info
from .precise import Array, diagonal, magnitude, norm, normalise, product

POWER = 0.75


def _exponential(a: Array) -> Array:
    """By its series, for a modest norm."""
    halvings = int(np.log2(1 + min(norm(a).max(), 1e6))) + 2
    a, excess = a / 2**halvings, 0 * a
    for degree in range(14, 0, -1):
        excess = (a + product(a, excess)) / degree
    for _ in range(halvings):
        excess = 2 * excess + product(excess, excess)
    return excess + np.eye(a.shape[-1])


def expm(info: Info, x: Array, a: Array) -> Errors:
    expected = _exponential(a)
    return {FORWARD: norm(x - expected) / norm(expected)}


def logm(info: Info, x: Array, a: Array) -> Errors:
    """Rounding the diagonal is a relative error of eps·|log| in the matrix."""
    unit, scale = normalise(a)
    shift, n = np.log(scale), a.shape[-1]
    residual = norm(_exponential(x - shift[:, None, None] * np.eye(n)) - unit)
    return {BACKWARD: residual / (norm(unit) * (1 + abs(shift) / n))}


def sqrtm(info: Info, x: Array, a: Array) -> Errors:
    return {BACKWARD: norm(product(x, x) - a) / (norm(x) ** 2 + info.tiny)}


def power(info: Info, x: Array, a: Array) -> Errors:
    unit, scale = normalise(a)
    x = x * (scale**-POWER)[:, None, None]
    square, cube = product(x, x), product(unit, product(unit, unit))
    return {BACKWARD: norm(product(square, square) - cube) / (3 * norm(unit) ** 3)}


def schur(info: Info, result: tuple[Array, Array], a: Array) -> Errors:
    t, z = result
    t = np.triu(t, 0 if np.iscomplexobj(t) else -1)
    found = errors.qr(info, (z, 0 * t), a)
    found[BACKWARD] = norm(product(product(z, t), adjoint(z)) - a) / (norm(a) + info.tiny)
    return found


def sylvester(info: Info, x: Array, a: Array, b: Array, q: Array) -> Errors:
    size = (norm(a) + norm(b)) * (norm(x) + info.tiny)
    return {BACKWARD: norm(product(a, x) + product(x, b) - q) / size}


def qr_pivoted(info: Info, result: tuple[Array, Array, Array], a: Array) -> Errors:
    q, r, permutation = result
    found = errors.qr(info, (q, r), np.take_along_axis(a, permutation[:, None], 2))
    pivots = magnitude(diagonal(r)) + info.tiny
    rises = (pivots[:, 1:] > 1.01 * pivots[:, :-1]).any(axis=1)
    found[BACKWARD] = np.where(rises, np.inf, found[BACKWARD])
    return found


def cholesky_pivoted(info: Info, result: tuple[Array, Array, Array], a: Array) -> Errors:
    """Each dropped entry may be as large as the cutoff, and a column has n of them."""
    lower, permutation, _ = result
    rows = np.take_along_axis(a, permutation[..., None], 1)
    permuted = np.take_along_axis(rows, permutation[:, None], 2)
    cut = a.shape[-1] * errors.default_rtol(info, a)
    return {BACKWARD: np.maximum(0, errors.cholesky(info, lower, permuted)[BACKWARD] - cut)}


def cholesky_update(info: Info, updated: Array, factor: Array, v: Array) -> Errors:
    return errors.r_alone(info, adjoint(updated), adjoint(np.concatenate([factor, v], axis=2)))


def frobenius_norm(info: Info, x: Array, a: Array) -> Errors:
    expected = np.sqrt((magnitude(a) ** 2).sum(axis=(1, 2)))
    return {FORWARD: abs(x - expected) / (expected + info.tiny)}
