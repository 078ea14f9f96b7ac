"""A stack of mixed kinds, given the structure that a function needs and scaled across the range."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from matstack._bench.operands import adjoint

from .kinds import GROWTH_STEPS, Draw
from .precise import Array, as_double, diagonal, normalise, real_parts_of_eigenvalues, widen

SCALES = ("ordinary", "huge", "tiny", "subnormal", "any size", "middling")

Kinds = Mapping[str, Callable[[Draw], Any]]


class Source:
    def __init__(self, draw: Draw, kinds: Kinds) -> None:
        self.draw, self.makers = draw, kinds
        # Shuffled, so that a matrix shares its pack or warp with others quite unlike it.
        self.kinds = draw.rng.choice(list(kinds), draw.count)
        self.scales, self.exponents = self._choose_scales()

    @property
    def ordinary(self) -> Array:
        return self.scales == 0

    def growth(self) -> Array:
        """The factor by which elimination is known to enlarge each matrix."""
        steps = min(self.draw.order - 1, GROWTH_STEPS)
        return np.where(self.kinds == "growth", 2.0**steps, 1)

    def as_made(self) -> tuple[Array, ...]:
        """For kinds that choose their own scale, and make all of their operands."""
        self.scales[:] = SCALES.index("any size")
        parts = [make(draw) for _, make, draw in self._by_kind()]
        places = self.kinds.argsort(kind="stable").argsort()
        return tuple(np.concatenate(operand)[places] for operand in zip(*parts, strict=True))

    def general(self, root: int = 1) -> Array:
        """With a `root`, the product of that many such matrices spans the range."""
        return self._scaled(self._mixed(), self.exponents // root)

    def with_room_to_grow(self) -> Array:
        highest = self.draw.info.maxexp - GROWTH_STEPS - 2
        return self._scaled(self._mixed(), np.minimum(self.exponents, highest))

    def dominant(self) -> Array:
        a, d = self._mixed(), self.draw
        weights = abs(a).sum(axis=2, keepdims=True) + abs(a).sum(axis=1, keepdims=True)
        return self._scaled(np.where(d.i == d.j, weights * d.units(), a), self.exponents)

    def triangular(self, upper: bool) -> Array:
        a, d = np.triu(self._mixed()), self.draw
        a = a + ((d.i == d.j) & (a == 0) & (d.each() < 0.8))
        return self._scaled(a if upper else a.mT, self.exponents)

    def hermitian(self) -> Array:
        return self._scaled(_from_lower(self._mixed(hermitian=True)), self.exponents)

    def positive(self) -> Array:
        """Semidefinite but for rounding, and most are then shifted a little."""
        a, d = _unit(self._mixed()), self.draw
        shift = 1 + (d.i == d.j) * d.small() ** 0.6
        return self._scaled(_from_lower(a @ adjoint(a) * shift), self.exponents)

    def modest(self, hermitian: bool = False) -> Array:
        """With a norm at which the exponential is well conditioned."""
        a = self._mixed(hermitian)
        return self._scaled(_from_lower(a) if hermitian else a, np.minimum(self.exponents, 1))

    def clear_of_the_axis(self) -> Array:
        """Its eigenvalues lie to the right of zero, and are too large for underflow to move."""
        a = _unit(self._mixed()) + 1.25 * np.eye(self.draw.rows)
        return self._scaled(a, self._normal_exponents())

    def large_exponent(self) -> Array:
        """With a norm from 2 to 64, whose exponential every type can hold."""
        self.scales[:] = 0
        return self._scaled(self._mixed(), self.draw.rng.integers(2, 7, self.draw.count))

    def round_zero(self) -> Array:
        """Most are exponentials, whose eigenvalues lie all round zero. The rest have a pair that
        nearly meets on the negative axis. Either way the logarithm is seldom huge."""
        d = self.draw
        a = scipy.linalg.expm(_unit(self._mixed()) * d.each(1, 8))
        if d.rows > 1:
            pair, basis = np.tile(np.eye(d.rows), (d.count, 1, 1)), d.basis(d.rows)
            pair[:, :2, :2] = d.small() ** 0.5 * np.array([[0, 2], [-1, 0]]) - np.eye(2)
            is_pair = d.each() < 0.05
            a = np.where(is_pair, basis @ pair @ adjoint(basis), a)
            self.kinds = np.where(is_pair.ravel(), "pair near the axis", self.kinds)
        return self._scaled(a, self._normal_exponents() // 2)

    def near_the_axis(self) -> Array:
        """Half are as they come. The rest are shifted to just right of zero."""
        a, d = _unit(self._mixed()), self.draw
        gap = d.small() ** 0.5 - real_parts_of_eigenvalues(a).min(axis=1)[:, None, None]
        shifted = a + (d.each() < 0.5) * gap * np.eye(d.rows)
        return self._scaled(shifted, self._normal_exponents() // 2)

    def semidefinite(self) -> Array:
        a = _unit(self._mixed())
        return self._scaled(_from_lower(a @ adjoint(a)), self._normal_exponents())

    def banded(self, below: int, above: int) -> Array:
        d = self.draw
        a = np.triu(np.tril(self._mixed(), above), -below)
        return self._scaled(a + ((d.i == d.j) & (a == 0) & (d.each() < 0.8)), self.exponents)

    def factor_and_columns(self) -> tuple[Array, Array]:
        d, exponents = self.draw, np.minimum(self.exponents, self.draw.info.maxexp - 2)
        a = np.tril(self._mixed())
        factor = self._scaled(np.where(d.i == d.j, abs(a), a), exponents)
        return factor, self._scaled(d.gaussian(d.count, d.rows, 2), exponents)

    def metric(self) -> Array:
        """Safely positive definite, and scaled so that the pencil's eigenvalues are in range."""
        d = self.draw
        root = d.basis(d.rows) * d.small() ** (d.rng.random((d.count, 1, d.rows)) / 16)
        return self._scaled(_from_lower(root @ adjoint(root)), self.exponents // 2)

    def factor(self, columns: int) -> Array:
        """For a product that cannot overflow."""
        d = self.draw
        return self._scaled(d.gaussian(d.count, d.columns, columns), np.zeros(d.count, int))

    def with_sides(self, a: Array) -> tuple[Array, Array]:
        """Half are in the range of `a`, and some have a scale of their own."""
        d = self.draw
        sides = int(d.rng.choice([1, 2, 5, min(d.order, 20)]))
        in_range = as_double(normalise(widen(a))[0]) @ d.gaussian(d.count, d.columns, sides)
        b = np.where(d.each() < 0.5, in_range, d.gaussian(d.count, d.rows, sides))
        own = (d.rng.random(d.count) < 0.5) & ~self.ordinary
        return a, self._scaled(b, np.where(own, self._choose_scales()[1], self.exponents))

    def _normal_exponents(self) -> Array:
        return np.maximum(self.exponents, self.draw.info.minexp + 8)

    def _choose_scales(self) -> tuple[Array, Array]:
        d = self.draw
        low, high = d.info.minexp, d.info.maxexp
        ends = [(high - 4, high), (low, low + 8), (low - d.info.nmant + 4, low)]
        limits = np.array([(0, 4), *ends, (low, high), (low // 2, high // 2)])
        scales = d.rng.choice(len(SCALES), d.count, p=[0.4, 0.1, 0.1, 0.05, 0.2, 0.15])
        return scales, d.rng.integers(*limits[scales].T)

    def _by_kind(
        self, hermitian: bool = False
    ) -> Iterator[tuple[str, Callable[[Draw], Any], Draw]]:
        for kind, count in zip(*np.unique(self.kinds, return_counts=True), strict=True):
            yield kind, self.makers[kind], replace(self.draw, count=int(count), hermitian=hermitian)

    def _mixed(self, hermitian: bool = False) -> Array:
        a = np.empty(self.draw.shape, np.promote_types(self.draw.dtype, np.float64))
        for kind, make, draw in self._by_kind(hermitian):
            a[self.kinds == kind] = make(draw)
        return a

    def _scaled(self, a: Array, exponents: Array) -> Array:
        """Takes each Frobenius norm to just under 2^exponent."""
        parts = np.ascontiguousarray(a).view(np.float64)
        shift = exponents[:, None, None] - _norm_exponents(parts)
        return np.ldexp(parts, shift.astype(np.int32)).view(a.dtype).astype(self.draw.dtype)


def _norm_exponents(parts: Array) -> Array:
    return np.frexp(np.sqrt(np.einsum("kij,kij->k", parts, parts)))[1][:, None, None]


def _unit(a: Array) -> Array:
    return a * 2.0 ** -_norm_exponents(a.view(np.float64))


def _from_lower(a: Array) -> Array:
    strict = np.tril(a, -1)
    return strict + adjoint(strict) + np.eye(a.shape[-1]) * diagonal(a).real[:, None]
