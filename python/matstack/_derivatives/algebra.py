"""What the formulas may do with arrays, whichever library they belong to."""

import abc
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from matstack._specs import BoundOperation
from matstack._types import Array, Shape

# Summing a broadcast operand's gradient inside the product pays if it spares this much memory.
_LEAST_SAVING = 4


def adjoint(x: Array) -> Array:
    return x.mT.conj()


def minus_adjoint(x: Array) -> Array:
    return x - adjoint(x)


def plus_adjoint(x: Array) -> Array:
    return x + adjoint(x)


def as_row(x: Array) -> Array:
    return x[..., None, :]


def as_column(x: Array) -> Array:
    return x[..., None]


def first_columns(x: Array, count: int) -> Array:
    """Avoid a slice of everything, which torch.autograd's own vmap cannot take."""
    return x if x.shape[-1] == count else x[..., :count]


def total(*terms: Array | None) -> Array:
    """Add the terms that are not None."""
    return functools.reduce(lambda x, y: x + y, (term for term in terms if term is not None))


def is_empty(shape: Shape) -> bool:
    return 0 in _known(shape)


def sum_to_shape(x: Array, shape: Shape) -> Array:
    """Undo the broadcasting of an array of this shape."""
    if axes := _broadcast_axes(x.shape, shape):
        return x.sum(axes).reshape(shape)
    return x if x.ndim == len(shape) else x.reshape(shape)


def _broadcast_axes(full: Shape, shape: Shape) -> tuple[int, ...]:
    extents, own = _known(full), _known(shape)
    if extents == own:
        return ()
    added = len(full) - len(shape)
    return tuple(
        axis
        for axis, extent in enumerate(extents)
        if (axis < added or own[axis - added] == 1) and extent != 1
    )


def _known(shape: Shape) -> list[int | None]:
    """A compiler's symbol may depend on data, and then it cannot be asked."""
    return [extent if type(extent) is int else None for extent in shape]


class Algebra(abc.ABC):
    """Products and factorisations are matstack's. Elementwise work is the library's own."""

    # torch or jax.numpy, for the functions whose positional arguments agree.
    lib: Any

    @abc.abstractmethod
    def apply(self, operation: BoundOperation, *arrays: Array) -> tuple[Array, ...]:
        """Run differentiably, without raising for failures. Give the results, then a status."""

    @abc.abstractmethod
    def arange(self, n: int, like: Array) -> Array:
        """Count on the device of `like`."""

    @abc.abstractmethod
    def zeros(self, shape: Shape, like: Array) -> Array:
        """Make zeros of the type and on the device of `like`."""

    @abc.abstractmethod
    def side_by_side(self, parts: Sequence[Array]) -> Array:
        """Concatenate along the last axis."""

    @abc.abstractmethod
    def cast(self, x: Array, dtype: Any) -> Array:
        """Convert to one of the library's types."""

    @abc.abstractmethod
    def is_complex(self, x: Array) -> bool: ...

    @abc.abstractmethod
    def is_inexact(self, x: Array) -> bool:
        """Whether it is of a real floating or a complex type."""

    @abc.abstractmethod
    def is_at_hand(self, x: Array) -> bool:
        """Whether Python can read its values, without waiting for a GPU."""

    @abc.abstractmethod
    def constant(self, x: Array) -> Array:
        """Give the same values, with no derivative."""

    @abc.abstractmethod
    def repair(self, matrices: Array, broken: Array, substitutes: Callable[[], Array]) -> Array:
        """Replace the broken matrices. Substitutes are costly, so are spared where possible."""

    def total_over_stack(self, x: Array) -> Array:
        return x.sum()

    def may_hold(self, mask: Callable[[], Array], like: Array) -> bool:
        """False only if a mask, made from arrays like this one, is known to be false everywhere."""
        return not self.is_at_hand(like) or bool(mask().any())

    def confirm(self, suspects: Array, test: Callable[..., Array], *stacks: Array) -> Array:
        """Narrow a mask by a costly test of some stacks, which is spared where possible.

        All have the same batch, and the first stack holds matrices.
        """
        if not self.is_at_hand(suspects):
            return suspects & test(*stacks)
        if not suspects.any():
            return suspects
        picked = self.any_beyond(suspects, stacks[0].ndim - 2)
        confirmed = self.lib.zeros_like(suspects)
        confirmed[picked] = suspects[picked] & test(*(x[picked] for x in stacks))
        return confirmed

    def nan_where(self, mask: Array, x: Array) -> Array:
        """Spoil elements, in a way that their derivatives of any order share."""
        if not self.may_hold(lambda: mask, mask):
            return x
        return x * self.lib.where(mask, math.nan, self.zeros((), x) + 1)

    def call(self, function: str, *arrays: Array, **options: Any) -> Any:
        """Give the one result, or a tuple of several."""
        results = self.apply(BoundOperation(function, options), *arrays)[:-1]
        return results[0] if len(results) == 1 else results

    def product(self, first: Array, *others: Array) -> Array:
        """Multiply matrices from left to right."""
        for other in others:
            first = self.call("matmul", first, other)
        return first

    def solve(self, a: Array, b: Array) -> Array:
        return self.call("solve", a, b, pivot=True, positive_definite=False)

    def solve_triangular(
        self, a: Array, b: Array, *, upper: bool, left: bool = True, unit_diagonal: bool = False
    ) -> Array:
        options = {"upper": upper, "left": left, "unit_diagonal": unit_diagonal}
        return self.call("solve_triangular", a, b, **options)

    def summed_product(self, left: Array, right: Array, batch: Shape) -> Array:
        """Multiply, and perhaps sum over the axes along which `batch` was broadcast."""
        (rows, depth), columns = left.shape[-2:], right.shape[-1]
        is_shared = _broadcast_axes(left.shape[:-2], batch) or _broadcast_axes(
            right.shape[:-2], batch
        )
        if not is_shared or rows * columns <= _LEAST_SAVING * depth * (rows + columns):
            return self.product(left, right)
        full = tuple(self.lib.broadcast_shapes(left.shape[:-2], right.shape[:-2]))
        axes = _broadcast_axes(full, batch)
        kept = tuple(1 if axis in axes else extent for axis, extent in enumerate(full))
        joint_depth = depth * math.prod(full[axis] for axis in axes)
        beside_rows = tuple(range(len(full) - len(axes), len(full)))

        def stack_rows(x: Array) -> Array:
            x = self.lib.moveaxis(self.lib.broadcast_to(x, full + x.shape[-2:]), axes, beside_rows)
            return x.reshape((*kept, joint_depth, x.shape[-1]))

        return self.product(stack_rows(left.mT).mT, stack_rows(right))

    def pattern(self, make: "Pattern", n: int, like: Array) -> Array:
        """Give a matrix that depends only on its order and on the type and device of `like`."""
        return make(self, n, like)

    def on_diagonal(self, n: int, like: Array) -> Array:
        """Give an n x n mask."""
        return self.pattern(_diagonal_mask, n, like)

    def identity(self, n: int, like: Array) -> Array:
        return self.pattern(_identity, n, like)

    def diagonal(self, x: Array) -> Array:
        return x.diagonal(0, -2, -1)

    def with_diagonal(self, x: Array, values: Array) -> Array:
        values = as_row(self.cast(values, x.dtype))
        return self.lib.where(self.on_diagonal(x.shape[-1], x), values, x)

    def triangle(self, x: Array, upper: bool, strict: bool = False) -> Array:
        return self.lib.triu(x, int(strict)) if upper else self.lib.tril(x, -int(strict))

    def half_triangle(self, x: Array, upper: bool = False) -> Array:
        """Keep one triangle, with its diagonal halved."""
        weights = self.pattern(_lower_half, x.shape[-1], x)
        return x * (weights.mT if upper else weights)

    def hermitian_from(self, x: Array, upper: bool) -> Array:
        """Make the Hermitian matrix that one triangle stands for."""
        return plus_adjoint(self.half_triangle(self.triangle(x, upper), upper))

    def reciprocal_except(self, skipped: Array, x: Array) -> Array:
        """Give 1 / x, or 0 where skipped, with no NaN in the derivative there either."""
        return self.lib.where(skipped, 0, self.lib.reciprocal(self.lib.where(skipped, 1, x)))

    def any_beyond(self, mask: Array, batch_axes: int) -> Array:
        """Reduce a mask to one value for each matrix."""
        axes = tuple(range(batch_axes, mask.ndim))
        return self.lib.any(mask, axes) if axes else mask

    def largest(self, x: Array) -> Array:
        """Reduce each real matrix to one of 1 x 1."""
        return self.lib.amax(x, (-2, -1))[..., None, None]

    def eps(self, x: Array) -> float:
        return float(self.lib.finfo(x.dtype).eps)


Pattern: TypeAlias = Callable[[Algebra, int, Array], Array]


def _diagonal_mask(xp: Algebra, n: int, like: Array) -> Array:
    index = xp.arange(n, like)
    return as_column(index) == index


def _identity(xp: Algebra, n: int, like: Array) -> Array:
    return xp.cast(xp.on_diagonal(n, like), like.dtype)


def _lower_half(xp: Algebra, n: int, like: Array) -> Array:
    index = xp.cast(xp.arange(n, like), like.real.dtype)
    return xp.lib.clip(as_column(index) - index + 0.5, 0, 1)
