"""Eigenvalues and eigenvectors."""

import math

from matstack._derivatives.algebra import adjoint, as_column, as_row, minus_adjoint, plus_adjoint
from matstack._derivatives.bases import VectorUse, inverse_gaps, repeats, resolution
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array


class Eigh(Rule):
    """With P = Vᴴ dA V and Q = Vᴴ dB V, let M = P - Q (w[i] + w[j]) / 2.

    Then dw is the diagonal of M, and dV = V (M / (w[j] - w[i]) - Q / 2).
    """

    has_many_steps = True
    undefined = (
        "The loss depends on the phase of a complex eigenvector, or eigenvalues repeat and it "
        "uses the vectors, as any second derivative does. If it does not use those of the "
        "repeated values, take the values from eigvalsh"
    )

    def tangents(self, da: Array, db: Array = None) -> tuple[Array, Array]:
        xp, (w, v) = self.xp, self.results
        m, q = self._in_basis(da), None
        if db is not None:
            q = self._in_basis(db)
            m = m - q * _means(w)
        turn = m * inverse_gaps(xp, w)
        return xp.diagonal(m).real, xp.product(v, turn if q is None else turn - q / 2)

    def gradients(self, wanted: Wanted, gw: Array, gv: Array) -> tuple[Array, ...]:
        # Everything here is Hermitian and doubled, as a triangle stands for both of its sides.
        xp, (w, v) = self.xp, self.results
        if gv is None:
            ga = self._to_triangle(v * as_row(2 * gw)) if wanted[0] else None
            return ga, self._to_triangle(v * as_row(-2 * gw * w)) if any(wanted[1:]) else None

        inside, use = xp.product(adjoint(v), gv), VectorUse(xp, gv)
        turn = minus_adjoint(inside)
        length = as_column(xp.lib.amax(abs(v), (-2, -1))) if len(wanted) == 2 else 1
        gm = use.over_gaps(turn, w, gw, length)
        if gw is not None:
            gm = xp.with_diagonal(gm, 2 * gw)
        if xp.is_complex(v):
            gm = use.unless_arbitrary(gm, as_row(xp.diagonal(turn).imag))
        ga = self._to_triangle(xp.product(v, gm)) if wanted[0] else None
        if not any(wanted[1:]):
            return (ga,)
        return ga, self._to_triangle(xp.product(v, -gm * _means(w) - plus_adjoint(inside) / 2))

    def _in_basis(self, tangent: Array) -> Array:
        v = self.results[1]
        return self.xp.product(
            adjoint(v), self.xp.hermitian_from(tangent, self.options["upper"]), v
        )

    def _to_triangle(self, left_factor: Array) -> Array:
        whole = self.xp.product(left_factor, adjoint(self.results[1]))
        return self.xp.half_triangle(whole, self.options["upper"])


class Eig(Rule):
    """With P = V⁻¹ dA V, dw is the diagonal of P, and dV = V (P / (w[j] - w[i])) + V D.

    The diagonal D keeps each vector's length 1 and its largest element real.
    """

    reads_inputs = (0,)
    has_many_steps = True
    undefined = (
        "Eigenvalues repeat, and either they lack a full set of eigenvectors or the loss uses the "
        "vectors, as any second derivative does"
    )

    def tangents(self, da: Array) -> tuple[Array, Array]:
        xp, (w, v) = self.xp, self.results
        p = xp.solve(v, xp.product(xp.cast(da, v.dtype), v))
        dv = xp.product(v, p * inverse_gaps(xp, w))
        growth, spin = (v.conj() * dv).real.sum(-2), (self._anchors() * dv.imag).sum(-2)
        return self._unless_defective(xp.diagonal(p)), dv - v * as_row(growth + 1j * spin)

    def gradients(self, wanted: Wanted, gw: Array, gv: Array) -> tuple[Array]:
        xp, (w, v) = self.xp, self.results
        if gw is not None:
            gw = self._unless_defective(gw)
        if gv is None:
            right = as_column(gw) * adjoint(v)
        else:
            along = as_row((v.conj() * gv).sum(-2))
            turn = xp.product(adjoint(v), gv - v * along.real - 1j * self._anchors() * along.imag)
            gp = VectorUse(xp, gv).over_gaps(turn, w.conj(), gw)
            right = xp.product(gp if gw is None else xp.with_diagonal(gp, gw), adjoint(v))
        ga = xp.solve(adjoint(v), right)
        return (ga if xp.is_complex(self.inputs[0]) else ga.real,)

    def _unless_defective(self, of_values: Array) -> Array:
        """Give NaN for repeated values that share one vector, as those of a Jordan block do."""
        xp, (w, v) = self.xp, self.results
        repeated = repeats(xp, w)
        if not xp.may_hold(lambda: repeated, w):
            return of_values
        parallel = abs(xp.product(adjoint(v), v)) >= 1 - resolution(xp, w)
        factor = xp.lib.where(xp.lib.any(repeated & parallel, -1), math.nan, xp.zeros((), w) + 1)
        return of_values * factor

    def _anchors(self) -> Array:
        """The reciprocal of each vector's largest element, in its place, and zeros elsewhere."""
        xp, real = self.xp, self.results[1].real
        largest = as_row(xp.lib.argmax(abs(real), -2))
        return xp.reciprocal_except(as_column(xp.arange(real.shape[-1], real)) != largest, real)


def _means(w: Array) -> Array:
    return as_row(w / 2) + as_column(w / 2)
