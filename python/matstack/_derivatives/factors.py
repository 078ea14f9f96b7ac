"""The LU, Cholesky and QR factorisations."""

import functools

from matstack._derivatives.algebra import (
    Algebra,
    adjoint,
    as_column,
    as_row,
    first_columns,
    minus_adjoint,
    plus_adjoint,
    total,
)
from matstack._derivatives.bases import VectorUse
from matstack._derivatives.noise import lost_pivots
from matstack._derivatives.rule import Rule, Wanted
from matstack._derivatives.solves import permute_rows, unpack_lu
from matstack._types import Array


class LuFactor(Rule, of="lu_factor"):
    """With F = L⁻¹ Pᵀ dA, and K the part of F U⁻¹ below the diagonal: dL = L K, dU = F - K U.

    That is for the leading square. U's further columns, and L's further rows, follow from it.
    """

    has_many_steps = True

    def tangents(self, da: Array) -> tuple[Array]:
        xp, lu, n = self.xp, self.results[0], min(da.shape[-2:])
        square, da = _corner(lu, n), self._permuted(da)
        lower, upper = unpack_lu(xp, square)
        f = xp.solve_triangular(square, _corner(da, n), upper=False, unit_diagonal=True)
        k = xp.solve_triangular(_last_pivot_one(xp, square), f, upper=True, left=False)
        k = xp.lib.tril(k, -1)
        d_lower, d_upper = xp.product(lower, k), xp.lib.triu(f - xp.product(k, upper))
        if lu.shape[-1] > n:
            rest = da[..., n:] - xp.product(d_lower, lu[..., n:])
            rest = xp.solve_triangular(square, rest, upper=False, unit_diagonal=True)
            return (xp.side_by_side([d_lower + d_upper, rest]),)
        if lu.shape[-2] > n:
            rest = da[..., n:, :] - xp.product(lu[..., n:, :], d_upper)
            rest = xp.solve_triangular(square, rest, upper=True, left=False)
            return (xp.side_by_side([(d_lower + d_upper).mT, rest.mT]).mT,)
        return (d_lower + d_upper,)

    def gradients(self, wanted: Wanted, g: Array, g_pivots: None) -> tuple[Array]:
        xp, lu, n = self.xp, self.results[0], min(g.shape[-2:])
        square, inside = adjoint(_corner(lu, n)), _corner(g, n)
        if lu.shape[-1] > n:
            rest = xp.solve_triangular(square, g[..., n:], upper=True, unit_diagonal=True)
            inside = inside - xp.lib.tril(xp.product(rest, adjoint(lu[..., n:])), -1)
            found = xp.side_by_side([self._of_square(inside), rest])
        elif lu.shape[-2] > n:
            rest = xp.solve_triangular(square, g[..., n:, :], upper=False, left=False)
            inside = inside - xp.lib.triu(xp.product(adjoint(lu[..., n:, :]), rest))
            found = xp.side_by_side([self._of_square(inside).mT, rest.mT]).mT
        else:
            found = self._of_square(g)
        return (self._permuted(found, undo=True),)

    def _of_square(self, g: Array) -> Array:
        xp, lu = self.xp, _corner(self.results[0], g.shape[-1])
        lower, upper = unpack_lu(xp, lu)
        g_upper = xp.lib.triu(g)
        gk = xp.product(adjoint(lower), g - g_upper) - xp.product(g_upper, adjoint(upper))
        gf = g_upper + xp.solve_triangular(
            adjoint(_last_pivot_one(xp, lu)), xp.lib.tril(gk, -1), upper=False, left=False
        )
        return xp.solve_triangular(adjoint(lu), gf, upper=True, unit_diagonal=True)

    def _permuted(self, x: Array, undo: bool = False) -> Array:
        xp, pivots = self.xp, self.results[1]
        if pivots.shape[-1] == x.shape[-2]:
            return permute_rows(xp, pivots, x, undo=undo)
        steps, index = range(pivots.shape[-1]), xp.arange(x.shape[-2], x)
        # A matrix of the swaps would have the square of a tall one's height.
        for step in reversed(steps) if undo else steps:
            is_other = as_column(index) == pivots[..., step, None, None]
            other = as_row(xp.lib.where(is_other, x, 0).sum(-2))
            x = xp.lib.where(is_other, as_row(x[..., step, :]), x)
            x = xp.lib.where(as_column(index) == step, other, x)
        return x


class Cholesky(Rule, of="cholesky"):
    """dL = L Φ(L⁻¹ dA L⁻ᴴ), where Φ keeps the lower triangle and halves the diagonal."""

    has_many_steps = True

    def tangents(self, da: Array) -> tuple[Array]:
        xp, lower = self.xp, self._oriented(self.results[0])
        change = xp.solve_triangular(
            lower, xp.hermitian_from(da, self.options["upper"]), upper=False
        )
        change = xp.solve_triangular(adjoint(lower), change, upper=True, left=False)
        return (self._oriented(xp.product(lower, xp.half_triangle(change))),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        xp, lower = self.xp, self._oriented(self.results[0])
        g = xp.half_triangle(xp.product(adjoint(lower), xp.lib.tril(self._oriented(g))))
        g = xp.solve_triangular(adjoint(lower), g, upper=True)
        g = xp.solve_triangular(lower, g, upper=False, left=False)
        return (xp.half_triangle(plus_adjoint(g), self.options["upper"]),)

    def _oriented(self, factor: Array) -> Array:
        return adjoint(factor) if self.options["upper"] else factor


class Qr(Rule, of="qr"):
    """With B = dA R⁻¹ on the first k columns, Qᴴ dQ is the skew matrix that Φ(Qᴴ B) stands for."""

    consults_input = True
    has_many_steps = True
    undefined = (
        "Its leading columns are linearly dependent, or the loss depends on the basis of the extra "
        'columns from mode="complete"'
    )

    def tangents(self, da: Array) -> tuple[Array, Array]:
        xp, (q, r), k = self.xp, self.results, min(da.shape[-2:])
        b = xp.solve_triangular(self._divisor, first_columns(da, k), upper=True, left=False)
        c = xp.product(adjoint(q), b)
        turn = minus_adjoint(xp.half_triangle(_widen(xp, c, q.shape[-1])))
        dq = xp.product(q, turn) if _is_square(q) else b - xp.product(q, c - turn)
        return dq, xp.lib.triu(xp.product(adjoint(q), da) - xp.product(turn, r))

    def gradients(self, wanted: Wanted, gq: Array, gr: Array) -> tuple[Array]:
        xp, (q, r) = self.xp, self.results
        k = min(r.shape[-2:])
        gr = None if gr is None else xp.lib.triu(gr)
        inside = None if gq is None else xp.product(adjoint(q), gq)
        turn = minus_adjoint(total(inside, None if gr is None else -xp.product(gr, adjoint(r))))
        gc = first_columns(xp.half_triangle(turn), k)
        gb = xp.product(q, gc) if gq is None or _is_square(q) else gq + xp.product(q, gc - inside)
        ga = xp.solve_triangular(adjoint(self._divisor), gb, upper=False, left=False)
        ga = total(_widen(xp, ga, r.shape[-1]), None if gr is None else xp.product(q, gr))
        if gq is not None and q.shape[-1] > k:
            ga = VectorUse(xp, gq[..., k:]).unless_arbitrary(ga, turn[..., k:, k:])
        return (ga,)

    def failed(self, status: None) -> Array:
        return self.xp.lib.any(~(abs(self.xp.diagonal(self._divisor)) > 0), -1)

    @functools.cached_property
    def _divisor(self) -> Array:
        """The leading square of R, with NaN in each column whose pivot is lost."""
        xp, (q, r) = self.xp, self.results
        k = min(r.shape[-2:])
        a, q, r = first_columns(self.inputs[0], k), first_columns(q, k), r[..., :k, :k]
        needs_last = bool(q.shape[-2] != k) or xp.is_complex(r)
        lost = lost_pivots(xp, xp.constant(a), xp.constant(q), xp.constant(r), k - (not needs_last))
        return xp.nan_where(as_row(lost), r if needs_last else _last_pivot_one(xp, r))


def _last_pivot_one(xp: Algebra, triangle: Array) -> Array:
    """For a quotient whose last column is not needed, so that a zero there does no harm."""
    n = triangle.shape[-1]
    last = xp.on_diagonal(n, triangle) & (xp.arange(n, triangle) == n - 1)
    return xp.lib.where(last, 1, triangle)


def _corner(x: Array, n: int) -> Array:
    return first_columns(first_columns(x, n).mT, n).mT if x.shape[-2] != x.shape[-1] else x


def _is_square(x: Array) -> bool:
    return bool(x.shape[-2] == x.shape[-1])


def _widen(xp: Algebra, x: Array, columns: int) -> Array:
    if x.shape[-1] == columns:
        return x
    return xp.side_by_side([x, xp.zeros((*x.shape[:-1], columns - x.shape[-1]), x)])
