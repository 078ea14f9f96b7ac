"""Long, well-conditioned regressions with known coefficients."""

from collections.abc import Callable

import numpy as np

from . import precise
from .errors import FORWARD, Errors, Info
from .kinds import Draw
from .precise import Array, column_norms


def _with_response(d: Draw, design: Array) -> tuple[Array, Array, Array]:
    a = design.astype(d.dtype)
    x = d.units(d.count, d.columns, 1) * d.rng.integers(1, 5, (d.count, d.columns, 1))
    return a, (a @ x).astype(d.dtype), x


def _polynomial(d: Draw) -> tuple[Array, Array, Array]:
    """Its condition is at most a few hundred, so that single precision cuts nothing."""
    end = d.each(10, 100) ** (1 / max(1, d.columns - 1))
    return _with_response(d, (end * d.i / d.rows) ** d.j)


def _measurements(d: Draw) -> tuple[Array, Array, Array]:
    return _with_response(d, np.where(d.j == 0, 1, d.gaussian() + d.each(0, 5)))


KINDS: dict[str, Callable[[Draw], tuple[Array, Array, Array]]] = {
    "polynomial trend": _polynomial,
    "intercept and measurements": _measurements,
}


def lstsq(info: Info, result: tuple[Array, Array], a: Array, b: Array, expected: Array) -> Errors:
    """Held to √m·eps times the condition, since 30·m·eps is over 1 in single precision."""
    x, rank = result
    s = precise.rough_singular_values(a)
    error = (column_norms(x - expected) / column_norms(expected))[:, 0] * s[:, -1] / s[:, 0]
    return {FORWARD: np.where(rank == a.shape[2], error * a.shape[1] ** 0.5, np.inf)}
