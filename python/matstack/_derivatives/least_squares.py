"""Pseudo-inverses and least squares, by Golub and Pereyra's formula for a constant rank."""

import abc
import functools

from matstack._derivatives.algebra import adjoint, as_column, as_row, minus_adjoint, plus_adjoint
from matstack._derivatives.bases import gaps_of
from matstack._derivatives.noise import inverts_noise
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array


class _Truncating(Rule, abc.ABC):
    """The formula holds for A without the singular values that `rtol` cuts."""

    # Where a tolerance for each matrix stands among the inputs, if there is one.
    _tolerances_at: int

    @abc.abstractmethod
    def _pinv(self) -> Array: ...

    @functools.cached_property
    def _inverse(self) -> Array:
        """The pseudo-inverse, or NaN if the rank counts a singular value that is noise."""
        xp, inverse = self.xp, self._pinv()
        if self._cuts_rounding():
            return inverse
        is_lost = inverts_noise(xp, xp.constant(self.inputs[0]), xp.constant(inverse))
        return xp.nan_where(is_lost[..., None, None], inverse)

    def failed(self, status: Array | None) -> Array | None:
        if self._cuts_rounding():
            return super().failed(status)
        is_lost = self.xp.lib.isnan(self._inverse[..., 0, 0])
        is_lost = self.xp.lib.broadcast_to(is_lost, self.results[0].shape[:-2])
        return is_lost if status is None else is_lost | (status != 0)

    def _tolerances(self) -> tuple[Array, ...]:
        return tuple(self.inputs[self._tolerances_at :])

    def _cuts_rounding(self) -> bool:
        """The default tolerance is sure to."""
        return not (self._cuts_more_than_rounding() or self.options.get("full_rank"))

    def _cuts_more_than_rounding(self) -> bool:
        chosen = self.options["rtol"] is not None or bool(self._tolerances())
        return chosen and not self.options.get("full_rank")

    def _through_cut(self, da: Array) -> Array:
        """Map a change of A to that of its truncation, as far as the formula sees it.

        The map is its own adjoint. It differs from the identity by terms that vanish with the cut
        values.
        """
        if not self._cuts_more_than_rounding():
            return da
        xp, a = self.xp, self.inputs[0]
        rtol = as_column(self._tolerances()[0]) if self._tolerances() else self.options["rtol"]
        s = xp.call("svdvals", a)
        beyond_rounding = s > (a.shape[-2] + a.shape[-1]) * xp.eps(s) * s[..., :1]
        matters = xp.lib.any(beyond_rounding & (s <= rtol * s[..., :1]), -1)[..., None, None]
        if not xp.may_hold(lambda: matters, s):
            return da
        # The others stay out, since their repeated values would spoil a second derivative.
        u, s, vh = xp.call("svd", xp.lib.where(matters, a, 0), full_matrices=False)
        cut = ~(s > rtol * s[..., :1])
        lost = xp.lib.where(cut, s, 0)
        lost, alike = as_row(lost) + as_column(lost), as_row(cut) == as_column(cut)
        p = xp.product(adjoint(u), da, adjoint(vh)) * (lost / 2)
        together = plus_adjoint(p) * xp.reciprocal_except(alike, abs(gaps_of(s)))
        against = minus_adjoint(p) * xp.reciprocal_except(alike, as_row(s) + as_column(s))
        return da + xp.lib.where(matters, xp.product(u, together - against, vh), 0)


class Pinv(_Truncating, of="pinv"):
    reads_inputs = (0, 1)
    _tolerances_at = 1

    def tangents(self, da: Array, d_rtol: Array = None) -> tuple[Array]:
        return (self._derivative(self.inputs[0], self._inverse, self._through_cut(da)),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        g = self._derivative(adjoint(self.inputs[0]), adjoint(self._inverse), g)
        return (self._through_cut(g),)

    def _pinv(self) -> Array:
        return self.results[0]

    def _derivative(self, a: Array, x: Array, da: Array) -> Array:
        """The order of the products keeps every square matrix to the shorter side."""
        if a.shape[-2] < a.shape[-1]:
            return adjoint(self._derivative(adjoint(a), adjoint(x), adjoint(da)))
        product = self.xp.product
        inside = product(x, da)
        off_range = adjoint(da) - product(adjoint(da), a, x)
        off_rows = adjoint(inside) - product(x, a, adjoint(inside))
        return product(off_rows - inside, x) + product(x, adjoint(x), off_range)


class Lstsq(_Truncating, of="lstsq"):
    """With X = pinv(A) and r = b - A x: dx = X (db - dA x + Xᴴ dAᴴ r) + (I - X A) dAᴴ Xᴴ x."""

    reads_inputs = (0, 1, 2)
    _tolerances_at = 2

    def tangents(self, da: Array, db: Array, d_rtol: Array = None) -> tuple[Array]:
        product, (a, b), x = self.xp.product, self.inputs[:2], self.results[0]
        inverse, da = self._inverse, self._through_cut(da)
        change = db - product(da, x)
        if self._may_leave_residual():
            change = change + product(adjoint(inverse), product(adjoint(da), b - product(a, x)))
        if not self._may_have_null_space():
            return (product(inverse, change),)
        drift = product(adjoint(da), product(adjoint(inverse), x))
        return (drift + product(inverse, change - product(a, drift)),)

    def gradients(self, wanted: Wanted, g: Array, g_rank: None) -> tuple[Array, Array]:
        xp, (a, b), x = self.xp, self.inputs[:2], self.results[0]
        inverse = self._inverse
        gb = xp.product(adjoint(inverse), g)
        if wanted[0] is None:
            return None, gb
        pairs = [(-gb, x)]
        if self._may_leave_residual():
            pairs.append((b - xp.product(a, x), xp.product(inverse, gb)))
        if self._may_have_null_space():
            pairs.append((xp.product(adjoint(inverse), x), g - xp.product(adjoint(a), gb)))
        left, right = (xp.side_by_side(side) for side in zip(*pairs, strict=True))
        ga = xp.summed_product(left, adjoint(right), inverse.shape[:-2])
        return self._through_cut(ga), gb

    def _may_leave_residual(self) -> bool:
        rows, columns = self.inputs[0].shape[-2:]
        return not self.options["full_rank"] or rows > columns

    def _may_have_null_space(self) -> bool:
        rows, columns = self.inputs[0].shape[-2:]
        return not self.options["full_rank"] or rows < columns

    def _pinv(self) -> Array:
        xp, a = self.xp, self.inputs[0]
        if not self.options["full_rank"]:
            return xp.call("pinv", a, *self._tolerances(), rtol=self.options["rtol"])
        wide = a if a.shape[-2] < a.shape[-1] else adjoint(a)
        inverse, _ = xp.call("lstsq", wide, xp.identity(wide.shape[-2], a), **self.options)
        return inverse if wide is a else adjoint(inverse)
