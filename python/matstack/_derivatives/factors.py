"""The LU, Cholesky and QR factorisations."""

import functools

from matstack._derivatives.algebra import (
    Algebra,
    adjoint,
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
    """With F = L⁻¹ Pᵀ dA, and K the part of F U⁻¹ below the diagonal: dL = L K, dU = F - K U."""

    has_many_steps = True

    def tangents(self, da: Array) -> tuple[Array]:
        xp, (lu, pivots) = self.xp, self.results
        lower, upper = unpack_lu(xp, lu)
        f = xp.solve_triangular(lu, permute_rows(xp, pivots, da), upper=False, unit_diagonal=True)
        k = xp.lib.tril(xp.solve_triangular(_last_pivot_one(xp, lu), f, upper=True, left=False), -1)
        return (xp.product(lower, k) + xp.lib.triu(f - xp.product(k, upper)),)

    def gradients(self, wanted: Wanted, g: Array, g_pivots: None) -> tuple[Array]:
        xp, (lu, pivots) = self.xp, self.results
        lower, upper = unpack_lu(xp, lu)
        g_upper = xp.lib.triu(g)
        gk = xp.product(adjoint(lower), g - g_upper) - xp.product(g_upper, adjoint(upper))
        gf = g_upper + xp.solve_triangular(
            adjoint(_last_pivot_one(xp, lu)), xp.lib.tril(gk, -1), upper=False, left=False
        )
        permuted = xp.solve_triangular(adjoint(lu), gf, upper=True, unit_diagonal=True)
        return (permute_rows(xp, pivots, permuted, undo=True),)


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


def _is_square(x: Array) -> bool:
    return bool(x.shape[-2] == x.shape[-1])


def _widen(xp: Algebra, x: Array, columns: int) -> Array:
    if x.shape[-1] == columns:
        return x
    return xp.side_by_side([x, xp.zeros((*x.shape[:-1], columns - x.shape[-1]), x)])
