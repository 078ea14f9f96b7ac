"""Banded systems, in memory that stays in proportion to the bands."""

from matstack._derivatives.algebra import Algebra, as_column, as_row, total
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array


def _shifted(xp: Algebra, x: Array, distance: int) -> Array:
    """Move elements so far towards the end of the last axis, and fill in zeros."""
    n = x.shape[-1]
    if distance == 0:
        return x
    if abs(distance) >= n:
        return xp.zeros(x.shape, x)
    zeros = xp.zeros((*x.shape[:-1], abs(distance)), x)
    parts = [zeros, x[..., : n - distance]] if distance > 0 else [x[..., -distance:], zeros]
    return xp.side_by_side(parts)


class SolveTridiagonal(Rule, of="solve_tridiagonal"):
    reads_inputs = (0, 1, 2)
    linear_in = (3,)
    leading_input = 1
    vector_inputs = (0, 1, 2)

    def tangents(
        self, d_below: Array, d_diagonal: Array, d_above: Array, db: Array
    ) -> tuple[Array]:
        xp, x = self.xp, self.results[0].mT
        change = as_row(d_diagonal) * x
        if x.shape[-1] > 1:
            zeros = xp.zeros((*x.shape[:-1], 1), x)
            change = change + xp.side_by_side([zeros, as_row(d_below) * x[..., :-1]])
            change = change + xp.side_by_side([as_row(d_above) * x[..., 1:], zeros])
        return (xp.call("solve_tridiagonal", *self.inputs[:3], db - change.mT),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array | None, ...]:
        below, diagonal, above = (band.conj() for band in self.inputs[:3])
        gb = self.xp.call("solve_tridiagonal", above, diagonal, below, g)
        if all(shape is None for shape in wanted[:3]):
            return None, None, None, gb
        x = -self.results[0].conj()
        return (
            None if wanted[0] is None else (gb[..., 1:, :] * x[..., :-1, :]).sum(-1),
            None if wanted[1] is None else (gb * x).sum(-1),
            None if wanted[2] is None else (gb[..., :-1, :] * x[..., 1:, :]).sum(-1),
            gb,
        )


class SolveBanded(Rule, of="solve_banded"):
    """Row r of the bands holds the elements (j + r - above, j)."""

    reads_inputs = (0,)
    linear_in = (1,)

    def tangents(self, d_bands: Array, db: Array) -> tuple[Array]:
        xp, x = self.xp, self.results[0].mT
        terms = (
            _shifted(xp, as_row(d_bands[..., row, :]) * x, depth)
            for row, depth in self._diagonals()
        )
        return (xp.call("solve_banded", self.inputs[0], db - total(*terms).mT, **self.options),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array | None, Array]:
        xp, bands = self.xp, self.inputs[0]
        mirrored = [_shifted(xp, bands[..., row, :], depth) for row, depth in self._diagonals()]
        counts = {"below": self.options["above"], "above": self.options["below"]}
        gb = xp.call("solve_banded", self._stacked(mirrored[::-1]).conj(), g, **counts)
        if wanted[0] is None:
            return None, gb
        x = -self.results[0].mT.conj()
        rows = [(_shifted(xp, gb.mT, -depth) * x).sum(-2) for _, depth in self._diagonals()]
        return self._stacked(rows), gb

    def _diagonals(self) -> list[tuple[int, int]]:
        """Give each row of the bands, and how far it lies below the main diagonal."""
        return list(enumerate(range(-self.options["above"], self.options["below"] + 1)))

    def _stacked(self, rows: list[Array]) -> Array:
        return self.xp.side_by_side([as_column(row) for row in rows]).mT
