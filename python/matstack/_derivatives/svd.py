"""The singular value decomposition."""

import functools
from collections.abc import Callable

from matstack._derivatives.algebra import (
    Algebra,
    adjoint,
    as_column,
    as_row,
    first_columns,
    minus_adjoint,
    plus_adjoint,
    total,
)
from matstack._derivatives.bases import VectorUse, inverse_gaps, off_diagonal_reciprocal
from matstack._derivatives.noise import singular_value_noise, singular_value_uncertainty
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array


class Svd(Rule, of="svd"):
    """Let H and K be the Hermitian and the skew part of Uᴴ dA V. Then ds is the diagonal of H.

    U and V turn together by H / (s[j] - s[i]), and against each other by K / (s[i] + s[j]). Kept
    apart, the second stays finite at repeated values. A wide matrix is treated as its adjoint.
    """

    consults_input = True
    has_many_steps = True
    undefined = (
        "The loss depends on the phase of a complex singular vector or on the basis of the extra "
        "vectors from full_matrices, or singular values repeat or vanish and it uses the vectors, "
        "as any second derivative does. If it does not use those of such values, take the values "
        "from svdvals"
    )

    def tangents(self, da: Array) -> tuple[Array, Array, Array]:
        u, s, vh = self.results
        if self._is_wide():
            dv, ds, du = self._tall_tangents(adjoint(vh), s, u, adjoint(da))
        else:
            du, ds, dv = self._tall_tangents(u, s, adjoint(vh), da)
        return du, ds, adjoint(dv)

    def gradients(self, wanted: Wanted, gu: Array, gs: Array, gvh: Array) -> tuple[Array]:
        u, s, vh = self.results
        if gu is None and gvh is None:
            k = s.shape[-1]
            return (self.xp.product(u[..., :k] * as_row(gs), vh[..., :k, :]),)
        gv = None if gvh is None else adjoint(gvh)
        if self._is_wide():
            return (adjoint(self._tall_gradient(adjoint(vh), s, u, gv, gs, gu)),)
        return (self._tall_gradient(u, s, adjoint(vh), gu, gs, gv),)

    def _is_wide(self) -> bool:
        return bool(self.results[0].shape[-2] < self.results[2].shape[-1])

    def _tall_tangents(self, whole_u: Array, s: Array, v: Array, da: Array) -> tuple[Array, ...]:
        xp, k = self.xp, s.shape[-1]
        u = first_columns(whole_u, k)
        image = xp.product(da, v)
        p = xp.product(adjoint(u), image)
        together = plus_adjoint(p) * inverse_gaps(xp, s) / 2
        divisors = self._without_noise(s)
        against = minus_adjoint(p) * self._inverse_sums(divisors, p, None) / 2
        du = xp.product(u, together + against)
        if u.shape[-2] > k:
            outside = (image - xp.product(u, p)) / as_row(divisors)
            du = du + outside
            if whole_u.shape[-1] > k:
                d_rest = -xp.product(u, xp.product(adjoint(outside), whole_u[..., k:]))
                du = xp.side_by_side([du, d_rest])
        return du, xp.diagonal(p).real, xp.product(v, together - against)

    def _tall_gradient(
        self, whole_u: Array, s: Array, v: Array, g_whole_u: Array, gs: Array, gv: Array
    ) -> Array:
        xp, k = self.xp, s.shape[-1]
        has_rest = g_whole_u is not None and whole_u.shape[-1] > k
        u = first_columns(whole_u, k)
        gu = g_whole_u[..., :k] if has_rest else g_whole_u
        in_u = None if gu is None else xp.product(adjoint(u), gu)
        in_v = None if gv is None else xp.product(adjoint(v), gv)
        use, void = VectorUse(xp, gu, gv), None
        uses_all = gu is not None and gs is not None and gv is not None
        if not uses_all and xp.may_hold(lambda: s[..., -1] == 0, s):
            # Zero singular values that the loss does not see. In U S Vᴴ they would only seem so.
            void = (s if gs is None else s + abs(gs)) + use.sizes == 0

        divisors = self._without_noise(s, lambda: use.outweighs(s, gs))
        turn_u, turn_v = (None if x is None else minus_adjoint(x) for x in (in_u, in_v))
        together = against = total(turn_u, turn_v)
        if turn_v is not None:
            against = -turn_v if turn_u is None else turn_u - turn_v
        gp = use.over_gaps(together, s, gs) + against * self._inverse_sums(divisors, u, void)
        if gs is not None:
            gp = xp.with_diagonal(gp, xp.diagonal(gp) + 2 * gs)
        if xp.is_complex(u):
            gp = use.unless_arbitrary(gp, as_row(xp.diagonal(together).imag))

        g_image = xp.product(u, gp * 0.5)
        if gu is not None and u.shape[-2] > k:
            outside = gu - xp.product(u, in_u)
            if has_rest:
                rest, g_rest = whole_u[..., k:], g_whole_u[..., k:]
                outside = outside - xp.product(rest, xp.product(adjoint(g_rest), u))
                free_turns = minus_adjoint(xp.product(adjoint(rest), g_rest))
                outside = VectorUse(xp, g_rest).unless_arbitrary(outside, free_turns)
                if void is not None:
                    void = void & (abs(outside).sum(-2) == 0)
            g_image = g_image + outside * as_row(
                1 / divisors if void is None else xp.reciprocal_except(void, divisors)
            )
        return xp.product(g_image, adjoint(v))

    def _without_noise(self, s: Array, matters: Callable[[], Array] | None = None) -> Array:
        """Put zeros for the values that are noise, so that dividing by them shows."""
        xp, (u, _, vh) = self.xp, self.results
        lost = _lost_values(xp, self.inputs[0], u, s, vh)
        if not xp.may_hold(lambda: lost, lost):
            return s
        if matters:
            # The vectors of the lost values mix freely, so all of them matter if one does.
            lost = lost & (lost & matters()).any(-1)[..., None]
        # Subtracting a constant keeps the derivative, which a sum with another value needs.
        return s - xp.constant(xp.lib.where(lost, s, 0))

    def _inverse_sums(self, s: Array, like: Array, void: Array | None) -> Array:
        xp, sums = self.xp, as_row(s) + as_column(s)
        # The diagonal turns phases, which real vectors do not have.
        has_phases = xp.is_complex(like)
        if void is None:
            return xp.lib.reciprocal(sums) if has_phases else off_diagonal_reciprocal(xp, sums)
        skipped = as_row(void) & as_column(void)
        if not has_phases:
            skipped = skipped | xp.on_diagonal(s.shape[-1], s)
        return xp.reciprocal_except(skipped, sums)


def _lost_values(xp: Algebra, a: Array, u: Array, s: Array, vh: Array) -> Array:
    """Mark the singular values that are zero but for rounding."""
    a, u, s, vh = map(xp.constant, (a, u, s, vh))

    def is_noise(a: Array, u: Array, s: Array, vh: Array) -> Array:
        left, right = (first_columns(x, s.shape[-1]) for x in (u, adjoint(vh)))
        return s <= singular_value_uncertainty(xp, s, left, a, right)

    return xp.confirm(s <= singular_value_noise(xp, a, s[..., :1]), is_noise, a, u, s, vh)


class Cond(Rule, of="cond"):
    reads_inputs = (0,)
    undefined = "The smallest singular value is zero but for rounding"

    def tangents(self, da: Array) -> tuple[Array]:
        return ((self._direction.conj() * da).real.sum((-2, -1)),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        return (g[..., None, None] * self._direction,)

    def failed(self, status: Array | None) -> Array:
        return ~self.xp.lib.isfinite(self.results[0] + self._direction[..., 0, 0])

    @functools.cached_property
    def _direction(self) -> Array:
        """It leaves S alone, so repeats among the other values spare its own derivative."""
        a, cond = self.inputs[0], self.results[0][..., None, None]
        u, s, vh = self.xp.call("svd", a, full_matrices=False)
        cond = self.xp.nan_where(as_column(_lost_values(self.xp, a, u, s, vh)[..., -1:]), cond)
        first, last = u[..., :1] * vh[..., :1, :], u[..., -1:] * vh[..., -1:, :]
        largest = (first.conj() * a).real.sum((-2, -1))[..., None, None]
        return (first - last * cond) * (cond / largest)
