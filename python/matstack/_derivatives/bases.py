"""What a decomposition leaves open: a vector's phase, and the basis for a repeated value.

Derivatives turn no vector within that freedom. A `turn` is the gradient with respect to rotations
of the vectors V into each other, Vᴴ g - gᴴ V, and vanishes where the loss is blind to them.
"""

import math

from matstack._derivatives.algebra import Algebra, as_column, as_row
from matstack._types import Array

# In units of n * eps, the library's bound on rounding errors.
_ROUNDING = 30
# Above this, in both absolute and relative terms, a turn cannot be put down to rounding.
_EVIDENT_TURN = 1e-2


def gaps_of(values: Array) -> Array:
    return as_row(values) - as_column(values)


def inverse_gaps(xp: Algebra, values: Array) -> Array:
    """Give 1 / (values[j] - values[i]), and 0 on the diagonal."""
    return xp.reciprocal_except(xp.on_diagonal(values.shape[-1], values), gaps_of(values))


def over_gaps(xp: Algebra, turn: Array, values: Array, g_values: Array, use: Array) -> Array:
    """Divide by the gaps, but give 0 for repeated values whose basis does not matter.

    `use` is the size of each vector's gradient. Any other repeat gives infinity or NaN, because
    the answer would depend on second derivatives of the loss.
    """
    n, gaps = values.shape[-1], gaps_of(values)
    if g_values is None:
        eps, sizes = xp.eps(values), abs(values)
        rounding = _ROUNDING * n * eps
        reach = math.sqrt(eps) * sizes + rounding * as_column(xp.lib.amax(sizes, -1))
        noise = abs(turn) < rounding * (as_row(use) + as_column(use))
        free = ((abs(gaps) <= as_row(reach)) & noise) | ((gaps == 0) & (turn == 0))
    else:
        # Neither vector is used, and both values weigh the same.
        weights = xp.lib.where(use == 0, g_values, math.nan)
        free = (gaps == 0) & (as_row(weights) == as_column(weights))
    return turn * xp.reciprocal_except(free | xp.on_diagonal(n, values), gaps)


def column_sizes(g: Array) -> Array:
    return abs(g).sum(-2)


def unless_arbitrary(xp: Algebra, gradient: Array, free_turns: Array, use: Array) -> Array:
    """Give NaN where the loss depends on what is left open. `free_turns` has a column per use."""
    evident = abs(free_turns) > _EVIDENT_TURN * (1 + as_row(use))
    return xp.lib.where(xp.lib.any(evident, (-2, -1))[..., None, None], math.nan, gradient)
