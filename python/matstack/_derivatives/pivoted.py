"""Factorisations that are the plain ones of another matrix: pivoted, or updated."""

import functools

from matstack._derivatives.algebra import Algebra, adjoint, as_column, as_row, plus_adjoint
from matstack._derivatives.factors import Cholesky, Qr
from matstack._derivatives.rule import Rule, Wanted
from matstack._derivatives.solves import factor_as_read
from matstack._types import Array


def _permutation_matrix(xp: Algebra, permutation: Array, like: Array) -> Array:
    """Give the P for which A P is A[:, permutation]."""
    index = xp.arange(permutation.shape[-1], like)
    return xp.cast(as_column(index) == as_row(permutation), like.dtype)


class QrPivoted(Rule, of="qr_pivoted"):
    consults_input = True
    undefined = Qr.undefined

    def tangents(self, da: Array) -> tuple[Array, Array]:
        return self._plain.tangents(self.xp.product(da, self._order))

    def gradients(self, wanted: Wanted, gq: Array, gr: Array, g_permutation: None) -> tuple[Array]:
        return (self.xp.product(self._plain.gradients(wanted, gq, gr)[0], self._order.mT),)

    def failed(self, status: None) -> Array:
        return self._plain.failed(status)

    @functools.cached_property
    def _order(self) -> Array:
        return _permutation_matrix(self.xp, self.results[2], self.results[1])

    @functools.cached_property
    def _plain(self) -> Qr:
        a = self.xp.product(self.xp.constant(self.inputs[0]), self._order)
        return Qr(self.xp, self.options, [a], self.results[:2])


class CholeskyPivoted(Rule, of="cholesky_pivoted"):
    """The rank is held fixed. L's columns before it are those of any matrix that starts alike."""

    def tangents(self, da: Array, *of_tolerances: Array) -> tuple[Array]:
        xp = self.xp
        change = xp.product(self._order.mT, xp.hermitian_from(da, upper=False), self._order)
        return (xp.lib.where(self._kept, self._plain.tangents(change)[0], 0),)

    def gradients(self, wanted: Wanted, g: Array, *of_integers: None) -> tuple[Array]:
        xp = self.xp
        (lower,) = self._plain.gradients(wanted, xp.lib.where(self._kept, g, 0))
        return (xp.half_triangle(xp.product(self._order, plus_adjoint(lower), self._order.mT)),)

    @functools.cached_property
    def _order(self) -> Array:
        return _permutation_matrix(self.xp, self.results[1], self.results[0])

    @functools.cached_property
    def _kept(self) -> Array:
        factor, _, rank = self.results
        return self.xp.arange(factor.shape[-1], factor) < rank[..., None, None]

    @functools.cached_property
    def _plain(self) -> Cholesky:
        """Its columns past the rank get the last pivot's size, which keeps the solves in range."""
        xp, factor = self.xp, self.results[0]
        last = xp.constant(factor) * xp.lib.where(
            xp.arange(factor.shape[-1], factor) + 1 == self.results[2][..., None, None], 1, 0
        )
        size = xp.largest(abs(last))
        filler = xp.identity(factor.shape[-1], factor) * xp.lib.where(size == 0, 1, size)
        return Cholesky(xp, {"upper": False}, [], [xp.lib.where(self._kept, factor, filler)])


class CholeskyUpdate(Rule, of="cholesky_update"):
    """The result is the factor of L Lᴴ ± V Vᴴ."""

    reads_inputs = (0, 1)

    def tangents(self, d_factor: Array, dv: Array) -> tuple[Array]:
        xp, (factor, v) = self.xp, self.inputs
        change = xp.product(self._lower(d_factor), adjoint(self._lower(factor)))
        return self._plain.tangents(plus_adjoint(change + self._sign * xp.product(dv, adjoint(v))))

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array, Array]:
        xp, (factor, v) = self.xp, self.inputs
        both = plus_adjoint(self._plain.gradients(wanted, g)[0])
        lower = factor_as_read(xp, xp.product(both, self._lower(factor)))
        return adjoint(lower) if self.options["upper"] else lower, self._sign * xp.product(both, v)

    @property
    def _plain(self) -> Cholesky:
        return Cholesky(self.xp, self.options, [], self.results)

    @property
    def _sign(self) -> int:
        return -1 if self.options["downdate"] else 1

    def _lower(self, factor: Array) -> Array:
        return factor_as_read(self.xp, adjoint(factor) if self.options["upper"] else factor)
