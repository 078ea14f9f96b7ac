"""Determinants, whose derivative is the adjugate, at singular matrices too."""

from matstack._derivatives.algebra import Algebra, adjoint, as_column, as_row, total
from matstack._derivatives.rule import MatrixFunction, Rule, Wanted, composite
from matstack._types import Array


class Det(Rule, of="det"):
    reads_inputs = (0,)
    reads_results = False
    has_many_steps = True

    def tangents(self, da: Array) -> tuple[Array]:
        return ((self.xp.call("adjugate", self.inputs[0]).mT * da).sum((-2, -1)),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        return (g[..., None, None] * self.xp.call("adjugate", adjoint(self.inputs[0])),)


class Slogdet(Rule, of="slogdet"):
    reads_inputs = (0,)

    def tangents(self, da: Array) -> tuple[Array, Array]:
        sign = self.results[0]
        change = self.xp.diagonal(self.xp.solve(self.inputs[0], da)).sum(-1)
        if not self.xp.is_complex(sign):
            return self.xp.lib.zeros_like(change), change
        return 1j * change.imag * sign, change.real

    def gradients(self, wanted: Wanted, g_sign: Array, g_log: Array) -> tuple[Array]:
        sign = self.results[0]
        if g_sign is not None:
            g_sign = 1j * (sign.conj() * g_sign).imag if self.xp.is_complex(sign) else g_sign * 0
        inverse = self.xp.call("inv", adjoint(self.inputs[0]))
        return (total(g_sign, g_log)[..., None, None] * inverse,)

    def failed(self, status: None) -> Array:
        return ~self.xp.lib.isfinite(self.results[1])


@composite("(n,n)->(n,n)")
def adjugate(xp: Algebra, a: Array) -> Array:
    """Compute det(a) inv(a), or its limit.

    That product is accurate however near to singular `a` is, provided that both come from the same
    factors. The SVD serves where a pivot is zero, or either of them is out of range.
    """
    n = a.shape[-1]
    lu, pivots = xp.call("lu_factor", a, pivot=True)
    det = xp.call("det", xp.lib.triu(lu))
    det = xp.lib.where(
        (pivots != xp.cast(xp.arange(n, a), pivots.dtype)).sum(-1) % 2 == 1, -det, det
    )
    product = det[..., None, None] * xp.call(
        "lu_solve", lu, pivots, xp.identity(n, a), adjoint=False
    )
    sound = xp.lib.isfinite(product.sum((-2, -1))) & (abs(det) >= xp.lib.finfo(a.dtype).tiny)

    def by_svd() -> Array:
        u, s, vh, phase = _decompose(xp, a)
        others = as_row(_products_of_others(xp, s))
        return xp.product(adjoint(vh) * (phase * others), adjoint(u))

    return xp.repair(product, ~sound, by_svd)


class Adjugate(MatrixFunction, of="adjugate"):
    def _derivative(self, a: Array, da: Array) -> Array:
        """In the singular vectors' bases it is a polynomial, and divides by nothing."""
        xp = self.xp
        u, s, vh, phase = _decompose(xp, a)
        change = xp.product(adjoint(u), da, adjoint(vh))
        diagonal = xp.on_diagonal(s.shape[-1], s)
        without_pair = _products_of_others(xp, xp.lib.where(diagonal, 1, as_row(s)))
        without_pair = xp.lib.where(diagonal, 0, without_pair)
        growth = (without_pair * as_row(xp.diagonal(change))).sum(-1)
        core = xp.lib.where(diagonal, as_column(growth), -without_pair * change)
        return phase * xp.product(adjoint(vh), core, adjoint(u))


def _decompose(xp: Algebra, a: Array) -> tuple[Array, Array, Array, Array]:
    """Give the SVD, and det(U Vh) as a 1 x 1 matrix."""
    u, s, vh = xp.call("svd", a, full_matrices=False)
    return u, s, vh, xp.call("det", xp.product(u, vh))[..., None, None]


def _products_of_others(xp: Algebra, x: Array) -> Array:
    """Multiply all the values along the last axis, but for each in turn."""

    def of_earlier(x: Array) -> Array:
        shifted = xp.side_by_side([xp.lib.ones_like(x[..., :1]), x[..., :-1]])
        return xp.lib.cumprod(shifted, -1)

    return of_earlier(x) * xp.lib.flip(of_earlier(xp.lib.flip(x, (-1,))), (-1,))
