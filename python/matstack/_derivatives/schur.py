"""The Schur form, and Sylvester's equation."""

import functools

from matstack._derivatives.algebra import adjoint, as_column, as_row, minus_adjoint, total
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array


class Schur(Rule, of="schur"):
    """With F = Zᴴ dA Z and dZ = Z K: dT = F + T K - K T.

    The skew K is what keeps T triangular. Within a real 2 x 2 block, it keeps the diagonal entries
    equal. Its diagonal, which only turns the phases of Z's columns, is taken as zero.
    """

    undefined = "An eigenvalue is repeated, so the Schur form is not unique"

    def tangents(self, da: Array) -> tuple[Array, Array]:
        xp, (t, z) = self.xp, self.results
        f = xp.product(adjoint(z), da, z)
        turn = minus_adjoint(self._below_blocks(self._uncommute(self._below_blocks(f), False)))
        if not xp.is_complex(t):
            change = xp.diagonal(f + self._commutator(t, turn))
            turn = turn + minus_adjoint(self._angles * (as_column(change) - as_row(change)))
        dt = f + self._commutator(t, turn)
        return dt - self._below_blocks(dt), xp.product(z, turn)

    def gradients(self, wanted: Wanted, gt: Array, gz: Array) -> tuple[Array]:
        xp, (t, z) = self.xp, self.results
        gf = None if gt is None else gt - self._below_blocks(gt)
        g_turn = total(
            None if gf is None else self._commutator(adjoint(t), gf),
            None if gz is None else xp.product(adjoint(z), gz),
        )
        if not xp.is_complex(t):
            weighted = self._angles * minus_adjoint(g_turn)
            g_change = xp.identity(t.shape[-1], t) * as_row(weighted.sum(-1) - weighted.sum(-2))
            gf, g_turn = total(gf, g_change), g_turn + self._commutator(adjoint(t), g_change)
        below = self._below_blocks(self._uncommute(self._below_blocks(minus_adjoint(g_turn)), True))
        return (xp.product(z, total(gf, below), adjoint(z)),)

    def _commutator(self, x: Array, y: Array) -> Array:
        return self.xp.product(x, y) - self.xp.product(y, x)

    @functools.cached_property
    def _in_blocks(self) -> Array:
        """Mark the entries below the diagonal that belong to 2 x 2 blocks."""
        return self.xp.lib.tril(self.xp.constant(self.results[0]), -1) != 0

    def _below_blocks(self, x: Array) -> Array:
        return self.xp.lib.where(self._in_blocks, 0, self.xp.lib.tril(x, -1))

    @functools.cached_property
    def _angles(self) -> Array:
        """A normal block keeps its form at any angle, and so is not turned."""
        t = self.results[0]
        sums = 2 * (t + t.mT)
        return self.xp.reciprocal_except(~self._in_blocks | (sums == 0), sums)

    def _uncommute(self, f: Array, backwards: bool) -> Array:
        """Find an X for which X T - T X is F below the blocks, or apply the adjoint of that map."""
        xp, (vectors, inverse, weights) = self.xp, self._eigenbasis
        if backwards:
            vectors, inverse, weights = adjoint(inverse), adjoint(vectors), weights.conj()
        inside = xp.product(inverse, xp.cast(f, vectors.dtype), vectors)
        x = xp.product(vectors, inside * weights, inverse)
        return x if xp.is_complex(f) else x.real

    @functools.cached_property
    def _eigenbasis(self) -> tuple[Array, Array, Array]:
        xp, t = self.xp, self.results[0]
        values, vectors = xp.call("eig", t)
        gaps = as_row(values) - as_column(values)
        weights = xp.reciprocal_except(xp.on_diagonal(t.shape[-1], t), gaps)
        return vectors, xp.call("inv", vectors), weights


class SolveSylvester(Rule, of="solve_sylvester"):
    reads_inputs = (0, 1)
    linear_in = (2,)

    def tangents(self, da: Array, db: Array, dq: Array) -> tuple[Array]:
        xp, (x,) = self.xp, self.results
        change = dq - xp.product(da, x) - xp.product(x, db)
        return (xp.call("solve_sylvester", *self.inputs[:2], change),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array | None, ...]:
        xp, (x,) = self.xp, self.results
        gq = xp.call("solve_sylvester", *map(adjoint, self.inputs[:2]), g)
        return (
            None if wanted[0] is None else -xp.product(gq, adjoint(x)),
            None if wanted[1] is None else -xp.product(adjoint(x), gq),
            gq,
        )
