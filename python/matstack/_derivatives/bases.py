"""What a decomposition leaves open: a vector's phase, and the basis for a repeated value.

Derivatives turn no vector within that freedom. A `turn` is the gradient with respect to rotations
of the vectors V into each other, Vᴴ g - gᴴ V, and vanishes where the loss is blind to them.
"""

import functools
import math

from matstack._derivatives.algebra import Algebra, as_column, as_row, total
from matstack._types import Array

# In units of n * eps, the library's bound on rounding errors.
_ROUNDING = 30
# The rest are powers of eps. A gap below this share of the largest value is lost in rounding.
_LEAST_GAP = 5 / 6
# A turn cannot be put down to rounding if it is above this share of the vectors' gradient...
_EVIDENT_TURN = 1 / 3
# ...and a stack's add up to this, since a gradient that cancels is itself nothing but rounding.
_LEAST_TURN = 3 / 4
# Vectors count for no more than their singular value, as in U S Vᴴ, down to this ratio of shares.
_PROPORTIONATE = 1 / 3


def gaps_of(values: Array) -> Array:
    return as_row(values) - as_column(values)


def off_diagonal_reciprocal(xp: Algebra, x: Array) -> Array:
    if xp.is_complex(x):
        return xp.reciprocal_except(xp.on_diagonal(x.shape[-1], x), x)
    return xp.lib.reciprocal(x + xp.pattern(_infinite_diagonal, x.shape[-1], x))


def _infinite_diagonal(xp: Algebra, n: int, like: Array) -> Array:
    return xp.lib.where(xp.on_diagonal(n, like), math.inf, xp.zeros((), like))


def resolution(xp: Algebra, values: Array) -> float:
    return float(xp.eps(values) ** _LEAST_GAP)


def repeats(xp: Algebra, values: Array) -> Array:
    """Mark the pairs of values that only rounding may tell apart."""
    least = resolution(xp, values) * _largest(xp, values)[..., None]
    return (abs(gaps_of(values)) <= least) & ~xp.on_diagonal(values.shape[-1], values)


def inverse_gaps(xp: Algebra, values: Array) -> Array:
    """Give 0 on the diagonal, and NaN for repeats."""
    inverses = off_diagonal_reciprocal(xp, gaps_of(values))
    return xp.lib.where(repeats(xp, values), math.nan, inverses)


def _largest(xp: Algebra, x: Array) -> Array:
    """The largest modulus along the last axis, which stays."""
    return as_column(xp.lib.amax(abs(x), -1))


class VectorUse:
    """How a loss uses some vectors, judged by the gradients of the matrices that hold them.

    What it finds matters rarely, so it does as little as it can.
    """

    def __init__(self, xp: Algebra, *gradients: Array | None) -> None:
        self._xp = xp
        self._gradients = [g for g in gradients if g is not None]

    @functools.cached_property
    def sizes(self) -> Array:
        """Of each vector's gradient."""
        return total(*(abs(g).sum(-2) for g in self._gradients))

    def over_gaps(self, turn: Array, values: Array, g_values: Array, length: Array = 1) -> Array:
        """Divide by the gaps. `length` bounds the vectors' elements.

        A repeat gives 0 if the loss uses only vectors, and is blind to their basis. Any other gives
        NaN, because the answer depends on second derivatives of the loss. Even gradients of zero
        prove nothing: they are what an off-diagonal element of log(I) sends.
        """
        xp, n, gaps = self._xp, values.shape[-1], gaps_of(values)
        eps, least_gap = xp.eps(values), resolution(xp, values)
        rounding, largest = _ROUNDING * n * eps, _largest(xp, values)
        reach = (rounding + 2 * least_gap) * largest
        if g_values is None:
            reach = reach + math.sqrt(eps) * abs(values)
        # Real values are sorted, so neighbours are the nearest.
        if not xp.is_complex(values) and not xp.may_hold(
            lambda: abs(values[..., 1:] - values[..., :-1]) <= reach[..., 1 - n :], turn
        ):
            return turn * off_diagonal_reciprocal(xp, gaps)

        # The less a vector adds to the whole gradient, the smaller a gap its rounding can bear.
        shares, distance = self.sizes * (length / n), abs(gaps)
        whole = _largest(xp, shares) + xp.lib.finfo(shares.dtype).tiny
        skipped = xp.on_diagonal(n, values)
        if g_values is None:
            size, noise = abs(turn), self.sizes * (rounding * length)
            is_blind = size <= as_row(noise) + as_column(noise)
            skipped = skipped | (is_blind & (distance <= as_row(reach)))
        else:
            whole = whole + _largest(xp, g_values) * largest
        least = shares / whole * (least_gap * largest)
        lost = distance <= as_row(least) + as_column(least)
        return turn * xp.reciprocal_except(skipped, xp.lib.where(lost, math.nan, gaps))

    def outweighs(self, s: Array, g_s: Array) -> Array:
        """Mark the vectors that count for far more than their singular values.

        Dividing by a value that is noise does harm only to those.
        """
        xp = self._xp
        whole, largest = _largest(xp, self.sizes), s[..., :1]
        if g_s is not None:
            whole = whole + _largest(xp, g_s) * largest
        return self.sizes / whole * xp.eps(s) ** _PROPORTIONATE > s / largest

    def unless_arbitrary(self, gradient: Array, free_turns: Array) -> Array:
        """Give NaN where the loss depends on what is left open. The turns form matrices."""
        xp, size = self._xp, self._xp.lib.amax(abs(free_turns), (-2, -1))
        share = xp.eps(size) ** _EVIDENT_TURN
        first_row = self._gradients[0][..., 0, :].real
        if not xp.may_hold(lambda: size > share * xp.lib.amax(abs(first_row), -1), size):
            return gradient
        scale = total(*(xp.lib.amax(abs(g), (-2, -1)) for g in self._gradients))
        evident = size > share * scale
        whole = xp.total_over_stack(xp.lib.where(evident, size, 0))
        evident = evident & (whole > xp.eps(size) ** _LEAST_TURN)
        return xp.lib.where(evident[..., None, None], math.nan, gradient)
