"""Eigenvalues and eigenvectors."""

from matstack._derivatives.algebra import adjoint, as_column, as_row, minus_adjoint, plus_adjoint
from matstack._derivatives.bases import VectorUse, gaps_of, inverse_gaps
from matstack._derivatives.noise import uncertainty
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array

# These are powers of eps. Rounding splits a Jordan block into values whose condition number is
# about eps ** (-1 / 2), or more. Below the first, any matrix's vectors are independent enough.
_SUSPECT_CONDITION, _HOPELESS_CONDITION = -1 / 3, -1 / 2
# A gap times that number is the block's element above the diagonal. It counts from this share.
_LEAST_COUPLING = 1 / 3
# The k values of a split block are up to 2π times as far apart as their errors suggest.
_SPLIT_MARGIN = 3


class Eigh(Rule, of="eigh"):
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


class Eig(Rule, of="eig"):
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
        p = self._unless_defective(xp.solve(v, xp.product(xp.cast(da, v.dtype), v)))
        dv = xp.product(v, p * inverse_gaps(xp, w))
        growth, spin = (v.conj() * dv).real.sum(-2), (self._anchors() * dv.imag).sum(-2)
        return xp.diagonal(p), dv - v * as_row(growth + 1j * spin)

    def gradients(self, wanted: Wanted, gw: Array, gv: Array) -> tuple[Array]:
        xp, (w, v) = self.xp, self.results
        if gv is None:
            right = as_column(gw) * adjoint(v)
        else:
            along = as_row((v.conj() * gv).sum(-2))
            turn = xp.product(adjoint(v), gv - v * along.real - 1j * self._anchors() * along.imag)
            gp = VectorUse(xp, gv).over_gaps(turn, w.conj(), gw)
            right = xp.product(gp if gw is None else xp.with_diagonal(gp, gw), adjoint(v))
        ga = self._unless_defective(xp.solve(adjoint(v), right))
        return (ga if xp.is_complex(self.inputs[0]) else ga.real,)

    def _unless_defective(self, matrices: Array) -> Array:
        """Give NaN where values that only rounding tells apart lack a full set of vectors."""
        xp = self.xp
        a, w, v = map(xp.constant, (self.inputs[0], *self.results))
        inverse, eps = xp.call("inv", v), xp.eps(v)
        # Each vector has length 1, so this is about its value's condition number.
        conditions = (abs(inverse.real) + abs(inverse.imag)).sum(-1)

        def is_suspect(conditions: Array) -> Array:
            return ~(conditions < eps**_SUSPECT_CONDITION)

        def shares_a_vector(
            a: Array, w: Array, v: Array, inverse: Array, conditions: Array
        ) -> Array:
            # Random matrices often come near to defective, so this counts on errors to cancel.
            likely = 1 / w.shape[-1]
            error = uncertainty(xp, w, adjoint(inverse), xp.cast(a, v.dtype), v, likely)
            gaps = abs(gaps_of(w))
            distinct = gaps > _SPLIT_MARGIN * (as_row(error) + as_column(error))
            distinct = distinct | xp.on_diagonal(w.shape[-1], w)
            least = eps**_LEAST_COUPLING * xp.lib.amax(abs(a), (-2, -1))[..., None, None]
            uncoupled = as_column(conditions) * gaps < least
            uncoupled = uncoupled & as_column(conditions < eps**_HOPELESS_CONDITION)
            return xp.lib.any(~(distinct | uncoupled) & as_row(is_suspect(conditions)), -1)

        sharing = xp.confirm(is_suspect(conditions), shares_a_vector, a, w, v, inverse, conditions)
        return xp.nan_where(xp.lib.any(sharing, -1)[..., None, None], matrices)

    def _anchors(self) -> Array:
        """The reciprocal of each vector's largest element, in its place, and zeros elsewhere."""
        xp, real = self.xp, self.results[1].real
        largest = as_row(xp.lib.argmax(abs(real), -2))
        return xp.reciprocal_except(as_column(xp.arange(real.shape[-1], real)) != largest, real)


def _means(w: Array) -> Array:
    return as_row(w / 2) + as_column(w / 2)
