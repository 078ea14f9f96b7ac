"""Matrices whose entries, rows or columns span the type's range.

An error relative to the norm says nothing about a small row. So a system is made as R·B·C, for
diagonal powers of two R and C, and its answer is judged as an answer for the ordinary matrix B.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from . import errors, failures
from .errors import BACKWARD, Errors, Info
from .kinds import Draw
from .precise import Array, magnitude

# The share of the exponents' range that is used, which leaves room for the inverse of B.
REACH = 0.8


def _entries(d: Draw) -> Array:
    """With independent exponents, over at least half of the range."""
    exponents = d.each(0.5, 1) * d.rng.uniform(-0.9, 0.9, d.shape) * d.info.maxexp
    return d.rng.uniform(1, 2, d.shape) * d.units() * 2**exponents


def _sparse(d: Draw) -> tuple[Array]:
    mask = d.rng.random(d.shape) < d.each(0.5, 3) / max(4, d.order)
    return ((_entries(d) * mask).astype(d.dtype),)


def _sparse_with_a_transversal(d: Draw) -> tuple[Array]:
    transversal = d.i == d.rng.random((d.count, 1, d.columns)).argsort()
    return (np.where(transversal, _entries(d).astype(d.dtype), *_sparse(d)),)


ENTRY_KINDS = {
    "sparse and spanning": _sparse,
    "spanning, in every row": _sparse_with_a_transversal,
}


def _factors(d: Draw, share: float) -> Array:
    """Powers of two whose product is 1, so that the determinant is B's."""
    reach = share * REACH * d.info.maxexp * d.each()[:, 0] ** 0.5
    half = (reach * d.rng.random((d.count, d.order // 2))).round()
    exponents = np.concatenate([half, -half, np.zeros((d.count, d.order % 2))], axis=-1)
    return 2 ** d.rng.permuted(exponents, axis=-1)


def _system(d: Draw, row_share: float, band: float = np.inf) -> tuple[Array, ...]:
    """(a, b, the diagonal of R as a column, and that of C as a row)."""
    rows, columns = _factors(d, row_share)[:, :, None], _factors(d, 1 - row_share)[:, None]
    # The band is safely invertible: a long Gaussian one seldom is.
    core = d.gaussian() if band == np.inf else d.units() * d.rng.uniform(1, 2, d.shape)
    core = core * (abs(d.i - d.j) <= band) * (1 if band == np.inf else 1 + 3 * (d.i == d.j))
    a, b = rows * core * columns, rows * d.gaussian(d.count, d.rows, 2)
    return a.astype(d.dtype), b.astype(d.dtype), rows, columns


LINE_KINDS: dict[str, Callable[[Draw], tuple[Array, ...]]] = {
    "spanning rows": partial(_system, row_share=1),
    "spanning columns": partial(_system, row_share=0),
    "spanning rows and columns": partial(_system, row_share=0.5),
    "tridiagonal, spanning rows": partial(_system, row_share=1, band=1),
    "tridiagonal, spanning columns": partial(_system, row_share=0, band=1),
}


def _growth(a: Array, rows: Array, columns: Array) -> Array:
    """Of B's entries under the pivots that `a` dictates, which large rows attract."""
    each, largest = np.arange(len(a)), np.zeros(len(a))
    rest, rows = a / columns, rows.copy()
    start = magnitude(rest / rows).max(axis=(1, 2))
    while rest.shape[-1]:
        largest = np.fmax(largest, magnitude(rest / rows).max(axis=(1, 2)))
        pivot = (abs(rest[:, :, 0].real) + abs(rest[:, :, 0].imag)).argmax(axis=-1)
        top = rest[each, pivot]
        rest[each, pivot], rows[each, pivot] = rest[:, 0], rows[:, 0]
        rest = rest[:, 1:, 1:] - rest[:, 1:, :1] / top[:, None, :1] * top[:, None, 1:]
        rows = rows[:, 1:]
    return largest / start


def solve(info: Info, x: Array, a: Array, b: Array, rows: Array, columns: Array) -> Errors:
    error = errors.solve(info, x * columns.mT, a / rows / columns, b / rows)[BACKWARD]
    return {BACKWARD: error / _growth(a, rows, columns)}


def inv(info: Info, x: Array, a: Array, b: Array, rows: Array, columns: Array) -> Errors:
    error = errors.inv(info, x * columns.mT * rows.mT, a / rows / columns)[BACKWARD]
    return {BACKWARD: error / _growth(a, rows, columns)}


def det(info: Info, value: Array, a: Array, b: Array, rows: Array, columns: Array) -> Errors:
    error = errors.det(info, value, a / rows / columns)[BACKWARD]
    return {BACKWARD: error / _growth(a, rows, columns)}


def slogdet(
    info: Info, result: tuple[Array, Array], a: Array, b: Array, rows: Array, columns: Array
) -> Errors:
    # The pivots' logarithms cancel, but each is rounded at its own size.
    rounding = (abs(np.log(rows)) + abs(np.log(columns.mT))).mean(axis=(1, 2))
    error = errors.slogdet(info, result, a / rows / columns, rounding)[BACKWARD]
    return {BACKWARD: error / _growth(a, rows, columns)}


def singular(info: Info, a: Array, b: Array, rows: Array, columns: Array) -> Array:
    return failures.singular(info, a / rows / columns) / _growth(a, rows, columns)
