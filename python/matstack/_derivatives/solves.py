"""Linear systems and inverses."""

import abc
from typing import ClassVar

from matstack._derivatives.algebra import Algebra, adjoint, plus_adjoint
from matstack._derivatives.rule import Rule, Wanted
from matstack._types import Array, Shape


def permute_rows(xp: Algebra, pivots: Array, x: Array, *, undo: bool = False) -> Array:
    """Swap rows as the factorisation did, by solving with factors that are the identity."""
    return xp.call("lu_solve", xp.identity(x.shape[-2], x), pivots, x, adjoint=undo)


def unpack_lu(xp: Algebra, lu: Array) -> tuple[Array, Array]:
    return xp.lib.tril(lu, -1) + xp.identity(lu.shape[-1], lu), xp.lib.triu(lu)


def factor_as_read(xp: Algebra, lower: Array) -> Array:
    """A Cholesky factor's diagonal is taken to be real."""
    if xp.is_complex(lower):
        lower = xp.with_diagonal(lower, xp.diagonal(lower).real)
    return xp.lib.tril(lower)


class _System(Rule, abc.ABC):
    """M x = b, where the first input stands for M, and b is the last."""

    reads_inputs: ClassVar[tuple[int, ...]] = (0,)
    linear_in = (-1,)

    @abc.abstractmethod
    def _solve(self, b: Array, *, with_adjoint: bool) -> Array: ...

    @abc.abstractmethod
    def _matrix_tangent(self, of_input: Array) -> Array: ...

    @abc.abstractmethod
    def _input_gradient(self, of_matrix: Array) -> Array: ...

    def _matrix_batch(self, input_shape: Shape) -> Shape:
        return input_shape[:-2]

    def tangents(self, *of_inputs: Array) -> tuple[Array]:
        change = self.xp.product(self._matrix_tangent(of_inputs[0]), self.results[0])
        return (self._solve(of_inputs[-1] - change, with_adjoint=False),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array | None, ...]:
        gb, ga = self._solve(g, with_adjoint=True), None
        if wanted[0] is not None:
            batch = self._matrix_batch(wanted[0])
            ga = self._input_gradient(self.xp.summed_product(-gb, adjoint(self.results[0]), batch))
        return (ga, *[None] * (len(wanted) - 2), gb)


class Solve(_System, of="solve"):
    def _solve(self, b: Array, *, with_adjoint: bool) -> Array:
        a = self.inputs[0]
        flipped = with_adjoint and not self.options["positive_definite"]
        return self.xp.call("solve", adjoint(a) if flipped else a, b, **self.options)

    def _matrix_tangent(self, of_input: Array) -> Array:
        if self.options["positive_definite"]:
            return self.xp.hermitian_from(of_input, upper=False)
        return of_input

    def _input_gradient(self, of_matrix: Array) -> Array:
        if self.options["positive_definite"]:
            return self.xp.half_triangle(plus_adjoint(of_matrix))
        return of_matrix


class CholeskySolve(_System, of="cholesky_solve"):
    """M = L Lᴴ."""

    def _solve(self, b: Array, *, with_adjoint: bool) -> Array:
        return self.xp.call("cholesky_solve", self.inputs[0], b, **self.options)

    def _matrix_tangent(self, of_input: Array) -> Array:
        lower, d_lower = self._lower(self.inputs[0]), self._lower(of_input)
        return plus_adjoint(self.xp.product(d_lower, adjoint(lower)))

    def _input_gradient(self, of_matrix: Array) -> Array:
        g = factor_as_read(
            self.xp, self.xp.product(plus_adjoint(of_matrix), self._lower(self.inputs[0]))
        )
        return adjoint(g) if self.options["upper"] else g

    def _lower(self, factor: Array) -> Array:
        return factor_as_read(self.xp, adjoint(factor) if self.options["upper"] else factor)


class LuSolve(_System, of="lu_solve"):
    """M = P L U, or its adjoint."""

    reads_inputs = (0, 1)

    def _solve(self, b: Array, *, with_adjoint: bool) -> Array:
        flipped = with_adjoint != bool(self.options["adjoint"])
        return self.xp.call("lu_solve", *self.inputs[:2], b, adjoint=flipped)

    def _matrix_batch(self, input_shape: Shape) -> Shape:
        return tuple(self.xp.lib.broadcast_shapes(input_shape[:-2], self.inputs[1].shape[:-1]))

    def _matrix_tangent(self, of_input: Array) -> Array:
        xp, (lower, upper) = self.xp, unpack_lu(self.xp, self.inputs[0])
        d = xp.product(xp.lib.tril(of_input, -1), upper) + xp.product(lower, xp.lib.triu(of_input))
        return self._oriented(permute_rows(xp, self.inputs[1], d, undo=True))

    def _input_gradient(self, of_matrix: Array) -> Array:
        xp, (lower, upper) = self.xp, unpack_lu(self.xp, self.inputs[0])
        g = permute_rows(xp, self.inputs[1], self._oriented(of_matrix))
        of_lower, of_upper = xp.product(g, adjoint(upper)), xp.product(adjoint(lower), g)
        return xp.lib.tril(of_lower, -1) + xp.lib.triu(of_upper)

    def _oriented(self, x: Array) -> Array:
        return adjoint(x) if self.options["adjoint"] else x


class SolveTriangular(_System, of="solve_triangular"):
    """x M = b is treated as Mᵀ xᵀ = bᵀ."""

    def tangents(self, da: Array, db: Array) -> tuple[Array]:
        if self.options["left"]:
            return super().tangents(da, db)
        return (self._transposed().tangents(da.mT, db.mT)[0].mT,)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array | None, ...]:
        if self.options["left"]:
            return super().gradients(wanted, g)
        found = self._transposed().gradients(wanted, g.mT)
        return tuple(None if each is None else each.mT for each in found)

    def _transposed(self) -> "SolveTriangular":
        options = {**self.options, "left": True, "upper": not self.options["upper"]}
        results = [None if x is None else x.mT for x in self.results]
        return SolveTriangular(self.xp, options, [self.inputs[0].mT], results)

    def _solve(self, b: Array, *, with_adjoint: bool) -> Array:
        a = self.inputs[0]
        options = {**self.options, "upper": with_adjoint != bool(self.options["upper"])}
        return self.xp.solve_triangular(adjoint(a) if with_adjoint else a, b, **options)

    def _matrix_tangent(self, of_input: Array) -> Array:
        return _as_read(self, of_input)

    def _input_gradient(self, of_matrix: Array) -> Array:
        return _as_read(self, of_matrix)


class Inv(Rule, of="inv"):
    def tangents(self, da: Array) -> tuple[Array]:
        (x,) = self.results
        return (-self.xp.product(x, da, x),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        x = adjoint(self.results[0])
        return (-self.xp.product(x, g, x),)


class InvTriangular(Inv, of="inv_triangular"):
    def tangents(self, da: Array) -> tuple[Array]:
        return super().tangents(_as_read(self, da))

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        return (_as_read(self, super().gradients(wanted, _as_read(self, g))[0]),)


def _as_read(rule: Rule, x: Array) -> Array:
    upper, unit_diagonal = rule.options["upper"], rule.options["unit_diagonal"]
    return rule.xp.triangle(x, upper, strict=bool(unit_diagonal))
