"""The polar decomposition, which is smooth at repeated singular values although the SVD is not."""

import functools

from matstack._derivatives.algebra import Algebra, adjoint, as_column, as_row, minus_adjoint, total
from matstack._derivatives.noise import singular_value_noise, singular_value_uncertainty
from matstack._derivatives.rule import Rule, Wanted, composite
from matstack._types import Array


class Polar(Rule, of="polar"):
    """P = Uᴴ A, and the map from dA to dU is its own adjoint."""

    reads_inputs = (0,)
    has_many_steps = True
    undefined = "U is not unique, as when the matrix has lost rank"

    def tangents(self, da: Array) -> tuple[Array, Array]:
        product, du = self.xp.product, self._turn(da)
        return du, product(adjoint(du), self.inputs[0]) + product(adjoint(self.results[0]), da)

    def gradients(self, wanted: Wanted, gu: Array, gp: Array) -> tuple[Array]:
        if gp is None:
            return (self._turn(gu),)
        through_u = self._turn(total(gu, self.xp.product(self.inputs[0], adjoint(gp))))
        return (through_u + self.xp.product(self.results[0], gp),)

    def failed(self, status: Array | None) -> Array:
        """NaN in a failed matrix's P reaches the weights too."""
        return ~self.xp.lib.isfinite(self._sylvester_terms[1].sum((-2, -1)))

    def _turn(self, da: Array) -> Array:
        return adjoint(self._tall_turn(adjoint(da))) if self._is_wide() else self._tall_turn(da)

    def _is_wide(self) -> bool:
        return bool(self.inputs[0].shape[-2] < self.inputs[0].shape[-1])

    @functools.cached_property
    def _tall(self) -> tuple[Array, Array, Array]:
        """A, U and P, for the adjoint if the matrix is wide."""
        a, (u, p) = self.inputs[0], self.results
        if not self._is_wide():
            return a, u, p
        return adjoint(a), adjoint(u), self.xp.product(a, adjoint(u))

    def _tall_turn(self, da: Array) -> Array:
        xp, (_, u, p) = self.xp, self._tall
        inside = xp.product(adjoint(u), da)
        du = xp.product(u, xp.call("skew_sylvester", p, inside, *self._sylvester_terms))
        if u.shape[-2] == u.shape[-1]:
            return du
        return du + adjoint(xp.solve(p, adjoint(da - xp.product(u, inside))))

    @functools.cached_property
    def _sylvester_terms(self) -> tuple[Array, Array]:
        """P's eigenvectors, and 1 / (w[i] + w[j]), which is NaN where that sum is noise."""
        xp = self.xp
        a, u, p = map(xp.constant, self._tall)
        w, v = xp.call("eigh", p, upper=False)
        sums, n = as_row(w) + as_column(w), w.shape[-1]
        # A real X has no diagonal, so one zero eigenvalue does no harm unless U is oblong.
        skipped = xp.on_diagonal(n, w) & (not xp.is_complex(p) and bool(u.shape[-2] == n))

        def is_noise(a: Array, u: Array, v: Array, w: Array, sums: Array) -> Array:
            error = singular_value_uncertainty(xp, w, xp.product(u, v), a, v)
            return sums <= as_row(error) + as_column(error)

        suspects = (sums <= as_column(2 * singular_value_noise(xp, a, w[..., -1:]))) & ~skipped
        lost = xp.confirm(suspects, is_noise, a, u, v, w, sums)
        return v, xp.nan_where(lost, xp.reciprocal_except(skipped, sums))


@composite("(n,n),(n,n),(n,n),(n,n)->(n,n)")
def skew_sylvester(xp: Algebra, p: Array, c: Array, basis: Array, weights: Array) -> Array:
    """Find the skew X with P X + X P = C - Cᴴ. The constant `basis` and `weights` stand for P."""
    inside = xp.product(adjoint(basis), c, basis)
    return xp.product(basis, minus_adjoint(inside) * weights, adjoint(basis))


class SkewSylvester(Rule, of="skew_sylvester"):
    reads_inputs = (0, 2, 3)
    linear_in = (1,)

    def tangents(self, dp: Array, dc: Array, *of_constants: Array) -> tuple[Array]:
        return (self._solve(dc - self.xp.product(dp, self.results[0])),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array, Array]:
        gc = self._solve(g)
        return None if wanted[0] is None else self.xp.product(gc, self.results[0]), gc

    def _solve(self, c: Array) -> Array:
        return self.xp.call("skew_sylvester", self.inputs[0], c, *self.inputs[2:])
