"""The polar decomposition, which is smooth at repeated singular values although the SVD is not."""

from matstack._derivatives.algebra import Algebra, adjoint, as_column, as_row, minus_adjoint, total
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array


class Polar(Rule):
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

    def _turn(self, da: Array) -> Array:
        u, p = self.results
        if u.shape[-2] >= u.shape[-1]:
            return self._tall_turn(u, p, da)
        left_p = self.xp.product(self.inputs[0], adjoint(u))
        return adjoint(self._tall_turn(adjoint(u), left_p, adjoint(da)))

    def _tall_turn(self, u: Array, p: Array, da: Array) -> Array:
        xp = self.xp
        inside = xp.product(adjoint(u), da)
        du = xp.product(u, xp.call("skew_sylvester", p, inside))
        if u.shape[-2] == u.shape[-1]:
            return du
        return du + adjoint(xp.solve(p, adjoint(da - xp.product(u, inside))))


def skew_sylvester(xp: Algebra, p: Array, c: Array) -> Array:
    """Find the skew X with P X + X P = C - Cᴴ, for Hermitian P."""
    w, v = xp.call("eigh", p, upper=False)
    # A real X has no diagonal, so one zero eigenvalue does no harm.
    skipped = xp.on_diagonal(w.shape[-1], w) & (not xp.is_complex(p))
    weights = xp.reciprocal_except(skipped, as_row(w) + as_column(w))
    return xp.product(v, minus_adjoint(xp.product(adjoint(v), c, v)) * weights, adjoint(v))


class SkewSylvester(Rule):
    reads_inputs = (0,)
    linear_in = (1,)

    def tangents(self, dp: Array, dc: Array) -> tuple[Array]:
        return (self._solve(dc - self.xp.product(dp, self.results[0])),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array, Array]:
        gc = self._solve(g)
        return None if wanted[0] is None else self.xp.product(gc, self.results[0]), gc

    def _solve(self, c: Array) -> Array:
        return self.xp.call("skew_sylvester", self.inputs[0], c)
