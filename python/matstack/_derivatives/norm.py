"""Matrix norms. At a corner, equal extremes share the derivative and a zero has none of it."""

from matstack._derivatives.algebra import as_row
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array


class MatrixNorm(Rule, of="matrix_norm"):
    reads_inputs = (0,)

    def tangents(self, da: Array) -> tuple[Array]:
        change = (self._slope().conj() * da).real.sum((-2, -1))
        return (change[..., None, None] if self.options["keepdims"] else change,)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        return (self._slope() * self._as_matrix(g),)

    def _as_matrix(self, x: Array) -> Array:
        return x if self.options["keepdims"] else x[..., None, None]

    def _slope(self) -> Array:
        xp, a, order = self.xp, self.inputs[0], self.options["ord"]
        if order == "fro":
            norm = self._as_matrix(self.results[0])
            return a / xp.lib.where(norm == 0, 1, norm)
        if order == "nuc":
            return xp.call("polar", a, rotation=False)[0]
        if order in ("2", "-2"):
            u, s, vh = xp.call("svd", a, full_matrices=False)
            return xp.product(u * self._shares(as_row(s)), vh)
        tall = a.mT if order.endswith("inf") else a
        sizes = abs(xp.lib.where(tall == 0, 1, tall))
        slope = tall / sizes * self._shares(as_row(abs(xp.constant(tall)).sum(-2)))
        return slope.mT if order.endswith("inf") else slope

    def _shares(self, row: Array) -> Array:
        xp = self.xp
        row = xp.constant(-row if self.options["ord"].startswith("-") else row)
        chosen = xp.cast(row == xp.largest(row), row.dtype)
        return chosen / chosen.sum(-1)[..., None]
