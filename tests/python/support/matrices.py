"""Random stacks with prescribed singular values, structure and scale."""

import functools
from dataclasses import dataclass

import numpy as np

from support.checks import adjoint, triangle

DTYPES = [np.dtype(name) for name in ("float32", "float64", "complex64", "complex128")]
# The most and the fewest SIMD lanes, and both fields: enough where the arithmetic is not the point.
OUTER_DTYPES = [DTYPES[0], DTYPES[-1]]

SPECTRA = ("plain", "repeated", "clustered", "graded", "permutation")
SCALES = ("huge", "tiny", "badly-scaled")
RANK_DEFICIENT = ("half-rank", "rank-one", "zero-line", "constant", "zero")
INVERTIBLE = SPECTRA + SCALES
FULL_RANK = (*SPECTRA, "huge", "tiny")
# Input whose singular values are far from this relative cut, on both sides and in every type.
CLEAR_RANK, CLEAR_RTOL = FULL_RANK + RANK_DEFICIENT, 1e-4
ALL_KINDS = (*INVERTIBLE, *RANK_DEFICIENT, "steep")


def gaussian(rng, shape, dtype):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def rep(matrix, count):
    return np.tile(matrix, (count, 1, 1))


@functools.cache
def _bases(rows, columns, dtype, seed):
    """A few orthonormal bases to draw from: a QR for each matrix would take most of the time."""
    return np.linalg.qr(gaussian(np.random.default_rng(seed), (6, rows, columns), dtype)).Q


@dataclass
class Source:
    """Makes the operands of one call: a stack of matrices, and right-hand sides for them."""

    rng: np.random.Generator
    dtype: np.dtype
    batch: tuple
    rows: int
    columns: int | None = None
    kind: str = "plain"
    exponent: int = 0
    right_hand_sides: int = 3
    second_batch: tuple | None = None

    def __post_init__(self):
        self.dtype = np.dtype(self.dtype)
        self.double = np.promote_types(self.dtype, np.float64)
        self.info = np.finfo(self.dtype)
        if self.columns is None:
            self.columns = self.rows
        if self.second_batch is None:
            self.second_batch = self.batch
        self.order = min(self.rows, self.columns)
        # The margin leaves room for sums and for the growth of pivots.
        extremes = {"huge": self.info.maxexp - 12, "tiny": self.info.minexp + 12}
        self.scale = 2.0 ** extremes.get(self.kind, self.exponent)

    def general(self):
        return self._finish(self._unscaled())

    def dominant(self):
        """Safe to eliminate without pivoting."""
        a = self._unscaled()
        weight = 1 + abs(a).sum(axis=-1) + abs(a).sum(axis=-2)
        return self._finish(a + np.eye(self.rows) * (weight * self._phases())[..., None])

    def triangular(self, upper):
        """With the prescribed singular values."""
        r = np.linalg.qr(self._unscaled(), mode="r") * self._phases()[..., None]
        return self._finish(r if upper else r.mT)

    def hermitian(self, upper=False, positive=False):
        """Only the chosen triangle is filled in, so reading the other gives a wrong answer."""
        values = self._spectrum()
        if not positive:
            values = values * np.sign(self._phases().real)
        basis = self._basis(self.rows, seed=1)
        a = (basis * values[..., None, :]) @ adjoint(basis)
        return self._finish(triangle((a + adjoint(a)) / 2, upper))

    def second(self, rows, columns):
        """An unscaled second operand."""
        return gaussian(self.rng, (*self.second_batch, rows, columns), self.dtype)

    def right_hand_side(self):
        """Scaled like the matrix, so that the solution is of order 1."""
        return self.second(self.rows, self.right_hand_sides) * self.scale

    def _unscaled(self):
        values = self._spectrum() * self._phases()
        left, right = self._basis(self.rows, seed=1), self._basis(self.columns, seed=2)
        return (left * values[..., None, :]) @ adjoint(right)

    def _spectrum(self):
        position = np.arange(self.order)
        ramp = position / max(1, self.order - 1)
        eps = float(self.info.eps)
        values = 2 ** self.rng.uniform(-1, 1, (*self.batch, self.order))
        match self.kind:
            case "repeated":
                return np.broadcast_to(np.where(position % 2, 0.5, 2.0), values.shape)
            case "clustered":
                return 1 + 8 * eps * values
            case "graded":
                return values * eps ** (0.4 * ramp - 0.2)
            case "steep":
                return values * eps ** (1.5 * ramp)
            case "half-rank":
                return values * (position < self.order // 2)
            case "rank-one":
                return values * (position == 0)
            case "zero":
                return values * 0
        return values

    def _phases(self):
        values = gaussian(self.rng, (*self.batch, self.order), self.double)
        return values / abs(values)

    def _basis(self, size, seed):
        if self.kind == "permutation":
            order = self.rng.random((*self.batch, size)).argsort()
            return np.eye(size)[order][..., : self.order]
        bases = _bases(size, self.order, self.double, seed)
        return bases[self.rng.integers(len(bases), size=self.batch)]

    def _finish(self, a):
        """Applies the kinds that act on rows and columns alike, which keep any structure."""
        lines = np.ones((*self.batch, max(self.rows, self.columns)))
        if self.kind == "badly-scaled":
            reach = self.info.nmant // 2
            lines = 2.0 ** self.rng.integers(-reach, reach + 1, lines.shape)
        elif self.kind == "zero-line":
            lines = lines * (np.arange(lines.shape[-1]) != self.order // 2)
        elif self.kind == "constant":
            a = np.ones_like(a)
        a = a * lines[..., : self.rows, None] * lines[..., None, : self.columns]
        return np.ascontiguousarray(a * self.scale, self.dtype)
