"""The kinds of hard matrix, in double precision and before they are scaled."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from matstack._bench.operands import adjoint, gaussian

from .precise import Array

# Partial pivoting doubles the last column of a growth matrix at each of this many steps.
GROWTH_STEPS = 12


@functools.cache
def _orthonormal_bases(rows: int, columns: int, is_complex: bool) -> Array:
    """A pool to draw from, since a QR for each matrix would take most of the sweep's time."""
    count = max(2, 2**15 // (rows * columns))
    real, imag = gaussian(np.random.default_rng(rows), (2, count, rows, columns), "float64")
    return np.linalg.qr(real + 1j * imag if is_complex else real).Q


@dataclass
class Draw:
    """The random parts from which `count` matrices of one kind are made."""

    rng: np.random.Generator
    dtype: np.dtype
    count: int
    rows: int
    columns: int
    hermitian: bool = False

    def __post_init__(self) -> None:
        self.info = np.finfo(self.dtype)
        self.eps = float(self.info.eps)
        self.shape = (self.count, self.rows, self.columns)
        self.order = min(self.rows, self.columns)
        self.i, self.j = np.ogrid[: self.rows, : self.columns]
        self.position = np.arange(self.order)

    def gaussian(self, *shape: int) -> Array:
        double = "complex128" if self.dtype.kind == "c" else "float64"
        return gaussian(self.rng, shape or self.shape, double)

    def units(self, *shape: int) -> Array:
        units = np.array([1, -1, 1j, -1j] if self.dtype.kind == "c" else [1.0, -1.0])
        return units[self.rng.integers(len(units), size=shape or self.shape)]

    def each(self, low: float = 0, high: float = 1) -> Array:
        """One number for each matrix."""
        return self.rng.uniform(low, high, (self.count, 1, 1))

    def small(self) -> Array:
        """From 1 to eps², so on each side of any threshold."""
        return self.eps ** self.each(0, 2)

    def coupling(self) -> Array:
        """Like `small`, but a third are powers of two and a third of ten, as people write them."""
        weak, base = self.small() ** self.rng.choice([0.5, 1]), self.each(0, 3)
        return np.select(
            [base < 1, base < 2], [2 ** np.log2(weak).round(), 10 ** np.log10(weak).round()], weak
        )

    def integers(self, *shape: int) -> Array:
        return self.units(*shape) * self.rng.integers(10, size=shape)

    def chance(self) -> Array:
        """A mask, whose density differs from matrix to matrix."""
        return self.rng.random(self.shape) < self.each()

    def spread(self, *shape: int) -> Array:
        """Factors from as little as eps to as much as 1/eps."""
        return self.eps ** (self.each() * self.rng.uniform(-1, 1, (self.count, *shape)))

    def basis(self, size: int) -> Array:
        pool = _orthonormal_bases(size, self.order, self.dtype.kind == "c")
        return pool[self.rng.integers(len(pool), size=self.count)]

    def with_spectrum(self, values: Array) -> Array:
        left = self.basis(self.rows)
        right = left if self.hermitian else self.basis(self.columns)
        signs = self.rng.choice([1, -1], (self.count, 1, self.order))
        return (left * (values * signs)) @ adjoint(right)


def _growth(d: Draw) -> Array:
    last = min(d.order - 1, GROWTH_STEPS)
    below = (d.j < d.i) & (d.i <= last)
    return (d.i == d.j) - 1.0 * below + ((d.j == last) & (d.i < last)) * (1 + d.gaussian() / 8)


def _permutation(d: Draw) -> Array:
    order = d.rng.random((d.count, 1, d.columns)).argsort()
    return (d.i == order) * d.units() + (d.each() < 0.5) * d.small() * d.gaussian()


def _defective(d: Draw) -> Array:
    jordan = np.eye(d.order) * d.each(-2, 2).round() + np.eye(d.order, k=1)
    left = d.basis(d.rows)
    return left @ jordan @ adjoint(left if d.rows == d.columns else d.basis(d.columns))


def _glued_wilkinson(d: Draw, bidiagonal: bool = False) -> Array:
    period = np.where(d.each() < 0.3, 21, 2 * d.each(1, 10).round() + 1)
    links = np.where(np.maximum(d.i, d.j) % period == 0, d.coupling(), 1)
    band = d.j - d.i == 1 if bidiagonal else abs(d.i - d.j) == 1
    return (d.i == d.j) * (abs(d.i % period - period // 2) + bidiagonal) + band * links


def _stalling_bidiagonal(d: Draw) -> Array:
    """At order 429, the gesdd of SciPy 1.17 does not converge on it. It does on its neighbours."""
    links = np.where((d.i % 21 == 0) & (d.i > 0), 1e-4, 1)
    return (d.i == d.j) * (abs(d.i % 21 - 10) + 1) + (d.j - d.i == 1) * links


def _coupled_chain(d: Draw) -> Array:
    """Equal skew or symmetric tridiagonal blocks, on which the usual shifts make no progress."""
    period = d.rng.choice([2, 2, 3, 4], (d.count, 1, 1))
    links = np.where(np.maximum(d.i, d.j) % period == 0, d.coupling(), 1)
    signs = (d.j - d.i == 1) + (d.i - d.j == 1) * d.rng.choice([-1, -1, 1], (d.count, 1, 1))
    return signs * links + (d.i == d.j) * d.each(-2, 2).round() * (d.each() < 0.3)


def _coupled_blocks(d: Draw) -> Array:
    """Copies of one dense block, joined in a ring or all to all."""
    period = d.rng.integers(2, max(2, min(6, d.order // 2)) + 1, (d.count, 1, 1))
    block = np.where(d.each() < 0.5, d.gaussian(d.count, 6, 6), d.units(d.count, 6, 6))
    copies = block[np.arange(d.count)[:, None, None], d.i % period, d.j % period]
    links = np.where(d.each() < 0.5, d.i == (d.j + 1) % d.rows, d.gaussian())
    return np.where(d.i // period == d.j // period, copies, d.coupling() * links)


def _integer_product(d: Draw, rank: int) -> Array:
    left = d.integers(d.count, d.rows, rank)
    return left @ adjoint(left if d.hermitian else d.integers(d.count, d.columns, rank))


def _frank(d: Draw) -> Array:
    """Also its transpose, and its reflection in the antidiagonal."""
    size = np.maximum(d.i, d.j)
    entries = np.where(d.each() < 0.7, max(d.rows, d.columns) - size, np.minimum(d.i, d.j) + 1)
    return entries * np.where(d.each() < 0.7, d.i <= d.j + 1, d.j <= d.i + 1)


def _fading_hessenberg(d: Draw) -> Array:
    """Balancing enlarges its subdiagonal, at the cost of the eigenvalues' conditions."""
    subdiagonal = d.small() ** (d.rng.random(d.shape) * d.j / (2 * d.columns))
    return d.gaussian() * np.where(d.i == d.j + 1, subdiagonal, d.i <= d.j)


def _stray_entries(d: Draw) -> Array:
    """A few entries far below the rest, which mislead a scaling that looks at the least."""
    strays = d.rng.random(d.shape) < 2 / (d.rows * d.columns)
    return np.where(d.i == d.j, 1, strays * 2 ** (d.each() * d.info.minexp))


def _kahan(d: Draw) -> Array:
    angle = d.each(0.6, 1.5)
    upper = np.sin(angle) ** (d.i % 64) * ((d.i == d.j) - np.cos(angle) * (d.j > d.i))
    return upper * d.units(d.count, 1, d.columns)


def _scaled_alike(d: Draw, power: int) -> Array:
    factors = d.spread(max(d.rows, d.columns), 1)
    return d.gaussian() * factors[:, : d.rows] * factors[:, : d.columns].mT ** power


def _repeated_lines(d: Draw) -> Array:
    rows = d.rng.integers(d.rows, size=(d.count, d.rows, 1))
    a = np.take_along_axis(d.gaussian(), rows, axis=1)
    return a * (d.rng.random((d.count, 1, d.columns)) < 0.9)


def _any_exponents(d: Draw) -> Array:
    exponents = d.each() * d.rng.uniform(-0.45, 0.45, d.shape) * d.info.maxexp
    return d.gaussian() * 2**exponents


KINDS: dict[str, Callable[[Draw], Array]] = {
    "gaussian": lambda d: d.gaussian(),
    "repeated values": lambda d: d.with_spectrum(1.0 + (d.position < d.each(0, d.order))),
    "clustered values": lambda d: d.with_spectrum(1 + d.small() ** 0.6 * d.position / d.order),
    "graded values": lambda d: d.with_spectrum(d.small() ** (d.position / max(1, d.order - 1))),
    "two levels": lambda d: d.with_spectrum(d.small() ** (d.position > d.each(0, d.order - 1))),
    "low rank": lambda d: d.with_spectrum(1.0 * (d.position < d.each(0, d.order - 1))),
    "repeated and zero lines": _repeated_lines,
    "constant": lambda d: d.each(-2, 2).round() + (d.i == d.j) * d.small() * (d.each() < 0.5),
    "sparse integers": lambda d: d.chance() * d.units() * d.rng.integers(1, 3, d.shape),
    "signs": lambda d: d.units(),
    "permutation": _permutation,
    "cyclic shift": lambda d: ((d.i + 1) % d.columns == d.j) * d.units(),
    "scaled rows": lambda d: d.gaussian() * d.spread(d.rows, 1),
    "scaled columns": lambda d: d.gaussian() * d.spread(1, d.columns),
    "scaled both sides": lambda d: _scaled_alike(d, 1),
    "scaled by similarity": lambda d: _scaled_alike(d, -1),
    "graded entries": lambda d: d.gaussian() * d.small() ** ((d.i + d.j) / (d.rows + d.columns)),
    "any exponents": _any_exponents,
    "nearly triangular": lambda d: d.gaussian() * np.where(d.i > d.j, d.small(), 1),
    "nearly diagonal": lambda d: (d.i == d.j) * d.units() + d.small() * d.gaussian(),
    "banded and graded": lambda d: d.gaussian() * (abs(d.i - d.j) < 2) * d.spread(*d.shape[1:]),
    "defective": _defective,
    "companion": lambda d: (d.i == d.j + 1) + (d.i == 0) * d.gaussian() * d.spread(1, d.columns),
    "glued Wilkinson": _glued_wilkinson,
    "Hilbert": lambda d: d.units(d.count, d.rows, 1) / (d.i + d.j + d.each(0.5, 2)),
    "Kahan": _kahan,
    "growth": _growth,
    "glued bidiagonal": lambda d: _glued_wilkinson(d, bidiagonal=True),
    "stalling bidiagonal": _stalling_bidiagonal,
    "coupled chain": _coupled_chain,
    "coupled blocks": _coupled_blocks,
    "rank-one integers": lambda d: _integer_product(d, 1),
    "singular integers": lambda d: _integer_product(d, max(1, d.order - 1)),
    "Frank": _frank,
    "fading Hessenberg": _fading_hessenberg,
    "Gaussian kernel": lambda d: np.exp(-((d.i - d.j) ** 2) / d.each(1, 8)),
    "stray entries": _stray_entries,
}
