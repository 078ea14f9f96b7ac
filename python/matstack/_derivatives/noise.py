"""Finds the divisors that would be zero but for rounding.

Size alone cannot tell: a graded matrix has tiny pivots and singular values that are accurate. So
size only raises a suspicion, and a suspect is then computed again from the matrix. That also
measures the error which the kernel really made, whatever its method.
"""

from matstack._derivatives.algebra import Algebra, adjoint, as_column, as_row
from matstack._types import Array

# In units of eps, what rounding each element of a matrix, and the products here, may add.
_ELEMENT_ERROR = 4
# A value that is all error is as far from its second computation as it is from zero.
_MARGIN = 2
# In units of eps √(m + n) and of the largest value, more than rounding leaves of a zero.
_LARGEST_NOISE = 30


def uncertainty(
    xp: Algebra,
    values: Array,
    left: Array,
    a: Array,
    right: Array,
    element_error: float = _ELEMENT_ERROR,
) -> Array:
    """Bound the errors of values that should be the diagonal of leftᴴ a right."""
    again = (left.conj() * xp.product(a, right)).sum(-2)
    terms = (abs(left) * xp.product(abs(a), abs(right))).sum(-2)
    return _MARGIN * abs(again - values) + element_error * xp.eps(a) * terms


def singular_value_uncertainty(xp: Algebra, s: Array, u: Array, a: Array, v: Array) -> Array:
    """Add what leaks in from the larger values through the errors of both vectors.

    That is all there is in place of a zero whose vectors lie along a zero row and a zero column.
    """
    leaks = abs(xp.product(adjoint(u), a, v))
    ratios = leaks * xp.reciprocal_except(as_column(abs(s)) <= as_row(abs(s)), as_column(abs(s)))
    return uncertainty(xp, s, u, a, v) + _MARGIN * (ratios * leaks.mT).sum(-2)


def lost_pivots(xp: Algebra, a: Array, q: Array, r: Array, count: int) -> Array:
    """Mark which of the first `count` columns of a = q r depend on earlier ones. `r` is square."""
    pivots = xp.diagonal(r)
    # Cancellation between the earlier columns magnifies the noise, so the net is wide.
    sizes, share = abs(r), xp.eps(r) ** 0.5
    # One bound for the whole stack is far quicker than a bound for each short column.
    if not xp.may_hold(lambda: ~(abs(pivots[..., :count]) > count * share * sizes.max()), r):
        return xp.lib.zeros_like(pivots, dtype=bool)
    suspects = abs(pivots) <= share * sizes.sum(-2)
    suspects = suspects & (xp.arange(r.shape[-1], r) < count)

    def is_noise(a: Array, q: Array, r: Array, pivots: Array) -> Array:
        diagonal = xp.identity(r.shape[-1], r) * as_row(pivots)
        combinations = xp.solve_triangular(r, diagonal, upper=True)
        return ~(abs(pivots) > uncertainty(xp, pivots, q, a, combinations))

    return xp.confirm(suspects, is_noise, a, q, r, pivots)


def singular_value_noise(xp: Algebra, a: Array, largest: Array) -> Array:
    """Bound what may stand in place of a zero, given the largest singular value."""
    return largest * (_LARGEST_NOISE * xp.eps(a) * (a.shape[-2] + a.shape[-1]) ** 0.5)


def inverts_noise(xp: Algebra, a: Array, inverse: Array) -> Array:
    """Whether a pseudo-inverse kept a singular value that is noise."""
    if a.shape[-2] < a.shape[-1]:
        return inverts_noise(xp, adjoint(a), adjoint(inverse))

    def largest(x: Array) -> Array:
        return xp.lib.amax(abs(x), (-2, -1))

    def is_noise(a: Array, inverse: Array) -> Array:
        # Such a value dominates X, and then this is the relative error that `uncertainty` bounds.
        shape = inverse / largest(inverse)[..., None, None]
        discrepancy = largest(xp.product(inverse, a, shape) - shape)
        terms = (abs(inverse.mT) * abs(a)).sum((-2, -1))
        return _MARGIN * discrepancy + _ELEMENT_ERROR * xp.eps(a) * terms >= 1

    growth = largest(a) * largest(inverse) * (a.shape[-2] * a.shape[-1])
    suspects = growth * (_LARGEST_NOISE * xp.eps(a)) >= 1
    each_a = xp.lib.broadcast_to(a, (*inverse.shape[:-2], *a.shape[-2:]))
    return xp.confirm(suspects, is_noise, each_a, inverse)
