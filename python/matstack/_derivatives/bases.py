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
# Above this, in both absolute and relative terms, a turn cannot be put down to rounding.
_EVIDENT_TURN = 1e-2


def gaps_of(values: Array) -> Array:
    return as_row(values) - as_column(values)


def off_diagonal_reciprocal(xp: Algebra, x: Array) -> Array:
    diagonal = xp.on_diagonal(x.shape[-1], x)
    if xp.is_complex(x):
        return xp.reciprocal_except(diagonal, x)
    return xp.lib.reciprocal(x + xp.lib.where(diagonal, math.inf, xp.zeros((), x)))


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
        """Divide by the gaps, but give 0 for repeated values whose basis does not matter.

        Any other repeat gives infinity or NaN, because the answer would depend on second
        derivatives of the loss. `length` bounds the vectors' elements.
        """
        xp, n, gaps = self._xp, values.shape[-1], gaps_of(values)
        # Real values are sorted, so neighbours are the nearest.
        unsorted, earlier, later = xp.is_complex(values), values[..., :-1], values[..., 1:]
        if g_values is None:
            eps, sizes = xp.eps(values), abs(values)
            rounding = _ROUNDING * n * eps
            reach = math.sqrt(eps) * sizes + rounding * as_column(xp.lib.amax(sizes, -1))
            if not (unsorted or xp.may_hold(lambda: abs(later - earlier) <= reach[..., 1:], turn)):
                return turn * off_diagonal_reciprocal(xp, gaps)
            noise = self.sizes * (rounding * length)
            size, distance = abs(turn), abs(gaps)
            free = (distance <= as_row(reach)) & (size < as_row(noise) + as_column(noise))
            free = free | (size + distance == 0)
        else:
            if not (unsorted or xp.may_hold(lambda: later == earlier, turn)):
                return turn * off_diagonal_reciprocal(xp, gaps)
            # Neither vector is used, and both values weigh the same.
            weights = xp.lib.where(self.sizes == 0, g_values, math.nan)
            free = (gaps == 0) & (as_row(weights) == as_column(weights))
        return turn * xp.reciprocal_except(free | xp.on_diagonal(n, values), gaps)

    def unless_arbitrary(self, gradient: Array, free_turns: Array) -> Array:
        """Give NaN where the loss depends on what is left open. Turns have a column per vector."""
        xp, size = self._xp, abs(free_turns)
        if not xp.may_hold(lambda: size > _EVIDENT_TURN, size):
            return gradient
        evident = size > _EVIDENT_TURN * (1 + as_row(self.sizes))
        return xp.lib.where(xp.lib.any(evident, (-2, -1))[..., None, None], math.nan, gradient)
