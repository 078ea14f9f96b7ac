"""The exponential, logarithm, square root and real powers.

No formula divides by a difference of eigenvalues unless it also holds where that is zero, so all
are right at repeated ones, to any order.
"""

import abc
from typing import ClassVar

from matstack._derivatives.algebra import Algebra, adjoint, as_column, as_row, plus_adjoint
from matstack._derivatives.products import power_derivative
from matstack._derivatives.rule import Rule, Wanted, composite
from matstack._types import Array


def _block_triangle(xp: Algebra, diagonal: Array, corner: Array) -> Array:
    """Make [[diagonal, corner], [0, diagonal]]."""
    zeros = xp.zeros(xp.lib.broadcast_shapes(diagonal.shape, corner.shape), diagonal)
    diagonal, corner = diagonal + zeros, corner + zeros
    top, bottom = xp.side_by_side([diagonal, corner]), xp.side_by_side([zeros, diagonal])
    return xp.side_by_side([top.mT, bottom.mT]).mT


def _corner(x: Array) -> Array:
    n = x.shape[-1] // 2
    return x[..., :n, n:]


def _size(xp: Algebra, x: Array) -> Array:
    """The largest magnitude, or 1 in place of zero."""
    largest = xp.largest(abs(x))
    return xp.lib.where(largest > 0, largest, 1)


def _by_blocks(xp: Algebra, function: str, a: Array, e: Array, scale: Array | float) -> Array:
    """f([[a, e], [0, a]]) has the derivative in its corner (Mathias, 1996).

    The direction is brought to a size `scale` at which it does not change the method's steps.
    """
    size = _size(xp, e)
    whole = xp.call(function, _block_triangle(xp, a, e / size * scale), hermitian=False)
    return _corner(whole) / scale * size


def _in_eigenbasis(xp: Algebra, basis: Array, e: Array, weights: Array) -> Array:
    """Daleckii and Krein's formula, with the function's divided differences as weights."""
    return xp.product(basis, xp.product(adjoint(basis), e, basis) * weights, adjoint(basis))


def _ordered_pairs(xp: Algebra, values: Array) -> tuple[Array, Array]:
    """The smaller and the larger of each two eigenvalues."""
    row, column = as_row(values), as_column(values)
    return xp.lib.minimum(row, column), xp.lib.maximum(row, column)


@composite("(n,n),(n,n)->(n,n)")
def expm_frechet(xp: Algebra, a: Array, e: Array) -> Array:
    return _by_blocks(xp, "expm", a, e, 1 / 16)


@composite("(n,n),(n,n)->(n,n)")
def logm_frechet(xp: Algebra, a: Array, e: Array) -> Array:
    return _by_blocks(xp, "logm", a, e, _size(xp, a) / 64)


@composite("(n,n),(n,n)->(n,n)")
def hermitian_expm_frechet(xp: Algebra, a: Array, e: Array) -> Array:
    values, basis = xp.call("eigh", a, upper=False)
    low, high = _ordered_pairs(xp, values)
    gap = xp.lib.where(high > low, high - low, 1)
    slopes = xp.lib.where(high > low, -xp.lib.expm1(-gap) / gap, 1)
    return _in_eigenbasis(xp, basis, e, xp.lib.exp(high) * slopes)


@composite("(n,n),(n,n)->(n,n)")
def hermitian_logm_frechet(xp: Algebra, a: Array, e: Array) -> Array:
    values, basis = xp.call("eigh", a, upper=False)
    low, high = _ordered_pairs(xp, values)
    gap = xp.lib.where(high > low, high - low, 1)
    near = xp.lib.where(high > low, xp.lib.log1p(gap / low) / gap, 1 / low)
    far = (xp.lib.log(high) - xp.lib.log(low)) / gap
    return _in_eigenbasis(xp, basis, e, xp.lib.where(high > 2 * low, far, near))


@composite("(n,n),(n,n)->(n,n)")
def hermitian_lyapunov(xp: Algebra, a: Array, c: Array) -> Array:
    """Find the X with A X + X A = C."""
    values, basis = xp.call("eigh", a, upper=False)
    return _in_eigenbasis(xp, basis, c, 1 / (as_row(values) + as_column(values)))


class _Frechet(Rule):
    """The derivative at a, in the direction e. Its own derivative in a takes twice the order."""

    reads_inputs = (0, 1)
    reads_results = False
    linear_in = (1,)
    own: ClassVar[str]
    general: ClassVar[str]

    def tangents(self, da: Array, de: Array) -> tuple[Array]:
        a, e = self.inputs
        return (self.xp.call(self.own, a, de) + self._second(a, e, da),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array | None, Array | None]:
        a, e = self.inputs
        return (
            None if wanted[0] is None else self._second(adjoint(a), adjoint(e), g),
            None if wanted[1] is None else self.xp.call(self.own, adjoint(a), g),
        )

    def _second(self, a: Array, e: Array, other: Array) -> Array:
        xp = self.xp
        scale = xp.constant(_size(xp, a) / 64 / _size(xp, e))
        point = _block_triangle(xp, a, e * scale)
        direction = _block_triangle(xp, other, xp.zeros(other.shape, other))
        return _corner(xp.call(self.general, point, direction)) / scale


class ExpmFrechet(_Frechet, of="expm_frechet"):
    own = general = "expm_frechet"


class LogmFrechet(_Frechet, of="logm_frechet"):
    own = general = "logm_frechet"


class HermitianExpmFrechet(_Frechet, of="hermitian_expm_frechet"):
    own, general = "hermitian_expm_frechet", "expm_frechet"


class HermitianLogmFrechet(_Frechet, of="hermitian_logm_frechet"):
    own, general = "hermitian_logm_frechet", "logm_frechet"


class HermitianLyapunov(Rule, of="hermitian_lyapunov"):
    reads_inputs = (0,)
    linear_in = (1,)

    def tangents(self, da: Array, dc: Array) -> tuple[Array]:
        product, x = self.xp.product, self.results[0]
        return (self._solve(dc - product(da, x) - product(x, da)),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array | None, Array]:
        gc = self._solve(g)
        if wanted[0] is None:
            return None, gc
        x = adjoint(self.results[0])
        return -self.xp.product(gc, x) - self.xp.product(x, gc), gc

    def _solve(self, c: Array) -> Array:
        return self.xp.call("hermitian_lyapunov", self.inputs[0], c)


class _Function(Rule, abc.ABC):
    """Each has f(aᴴ) = f(a)ᴴ, so its gradient is the adjoint of its tangent in the direction gᴴ."""

    reads_inputs: ClassVar[tuple[int, ...]] = (0,)
    reads_results: ClassVar[bool] = False

    @abc.abstractmethod
    def _derivative(self, e: Array) -> Array: ...

    def tangents(self, da: Array) -> tuple[Array]:
        return (self._derivative(self._as_read(da)),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        found = adjoint(self._derivative(adjoint(g)))
        return (self.xp.half_triangle(plus_adjoint(found)) if self._is_hermitian else found,)

    @property
    def _is_hermitian(self) -> bool:
        return bool(self.options["hermitian"])

    def _as_read(self, x: Array) -> Array:
        return self.xp.hermitian_from(x, upper=False) if self._is_hermitian else x

    def _frechet(self, function: str, a: Array, e: Array) -> Array:
        return self.xp.call(f"{'hermitian_' * self._is_hermitian}{function}_frechet", a, e)


class Expm(_Function, of="expm"):
    def _derivative(self, e: Array) -> Array:
        return self._frechet("expm", self._as_read(self.inputs[0]), e)


class Logm(_Function, of="logm"):
    def _derivative(self, e: Array) -> Array:
        return self._frechet("logm", self._as_read(self.inputs[0]), e)


class Sqrtm(_Function, of="sqrtm"):
    """X dX + dX X = dA."""

    reads_inputs = ()
    reads_results = True
    undefined = "It is singular, and a square root has no derivative there"

    def _derivative(self, e: Array) -> Array:
        (x,) = self.results
        if self._is_hermitian:
            return self.xp.call("hermitian_lyapunov", x, e)
        return self.xp.call("solve_sylvester", x, x, e)


class FractionalMatrixPower(_Function, of="fractional_matrix_power"):
    """Unless p is whole, it is exp(p log A)."""

    undefined = "It is singular, and the derivative of a fractional power needs its logarithm"

    def _derivative(self, e: Array) -> Array:
        xp, a, p = self.xp, self._as_read(self.inputs[0]), self.options["p"]
        if p == int(p):
            return power_derivative(xp, a, e, int(p))
        logarithm = xp.call("logm", a, hermitian=self._is_hermitian)
        return self._frechet("expm", p * logarithm, p * self._frechet("logm", a, e))
