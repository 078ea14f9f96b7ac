"""Relative errors of the matrix functions, and of the factorisations that they and pivoting bring.

Arguments are as in errors.py.
"""

import numpy as np
import scipy.linalg

from matstack._bench.operands import adjoint

from . import errors
from .errors import BACKWARD, FORWARD, Errors, Info
from .precise import (
    Array,
    as_double,
    diagonal,
    magnitude,
    norm,
    normalise,
    product,
    ratio,
    real_parts_of_eigenvalues,
)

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


def _shifted_exponential(a: Array) -> Array:
    """The series would cancel where the result is small, so its largest eigenvalue is taken out."""
    shift = real_parts_of_eigenvalues(a).max(axis=1).astype(a.real.dtype)[:, None, None]
    return _exponential(a - shift * np.eye(a.shape[-1])) * np.exp(shift)


def _sensitivity(a: Array) -> Array:
    """‖a‖ times the norm of the exponential's derivative there, by the power method."""
    a, n = as_double(a), a.shape[-1]
    direction = np.broadcast_to(np.random.default_rng(0).standard_normal((n, n)), a.shape)
    for point in (a, adjoint(a), a):
        unit = ratio(direction, norm(direction)[:, None, None])
        direction = scipy.linalg.expm(np.block([[point, unit], [0 * a, point]]))[:, :n, n:]
    return norm(a) * norm(direction)


def conditioned_expm(info: Info, x: Array, a: Array) -> Errors:
    """Over the condition number, so that a backward stable result has an error near eps."""
    expected = _shifted_exponential(a)
    return {FORWARD: norm(x - expected) / (norm(expected) + _sensitivity(a))}


def conditioned_logm(info: Info, x: Array, a: Array) -> Errors:
    """Over what rounding the exact logarithm would leave, if that is the more."""
    unit, scale = normalise(a)
    shift, n = np.log(scale), a.shape[-1]
    x = x - shift[:, None, None] * np.eye(n)
    size = (norm(unit) + _sensitivity(x)) * (1 + abs(shift) / n)
    return {BACKWARD: norm(_shifted_exponential(x) - unit) / size}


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


def power(info: Info, x: Array, a: Array, rounded: bool = False) -> Errors:
    """With `rounded`, it allows for the rounding of a result that is much the larger."""
    unit, scale = normalise(a)
    x = x * (scale**-POWER)[:, None, None]
    square, cube = product(x, x), product(unit, product(unit, unit))
    size = 3 * norm(unit) ** 3 + rounded * 4 * norm(x) ** 2 * norm(square)
    return {BACKWARD: norm(product(square, square) - cube) / size}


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
    # The noise after a lost rank shrinks at each step, until it underflows.
    pivots = magnitude(diagonal(r)) + info.tiny + norm(r)[:, None] * float(info.tiny) ** 0.5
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
