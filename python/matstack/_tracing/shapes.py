"""The types and shapes of a call's results, known without running it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matstack import _native
from matstack._specs import SPECS, BoundOperation
from matstack._types import Array, DType, Shape


class ResultTypes(NamedTuple):
    """`pivot_cause` explains a positive status. It is None if matrices cannot fail."""

    results: list[tuple[DType, Shape]]
    batch: Shape
    pivot_cause: str | None


def find_result_types(
    operation: BoundOperation,
    inputs: Sequence[tuple[DType, Shape]],
    example_of: Callable[[Any], int],
    broadcast: Callable[..., Shape],
) -> ResultTypes:
    """Take the shapes from the signature, so that extents may be symbols.

    The native rule, run on an example of each extent, gives the types and raises a real call's
    errors.
    """
    examples = [(dtype, tuple(map(example_of, shape))) for dtype, shape in inputs]
    results, pivot_cause = _native.dry_run(operation.function, examples, operation.options)
    batch, shapes = operation.signature.shapes([shape for _, shape in inputs], broadcast)
    typed = [(dtype, shape) for (dtype, _), shape in zip(results, shapes, strict=True)]
    return ResultTypes(typed, batch, pivot_cause)


def mapped_axis_first(
    lib: Any, function: str, arrays: Sequence[Array], axes: Sequence[int | None]
) -> list[Array]:
    """Make the axis that vmap maps the first of the whole batch. `lib` is torch or jax.numpy."""
    operands = list(zip(arrays, axes, SPECS[function].core_axes, strict=False))
    depth = max(x.ndim - core + (axis is None) for x, axis, core in operands)
    return [
        x if axis is None else lib.moveaxis(x, axis, 0)[:, *[None] * (depth + core - x.ndim)]
        for x, axis, core in operands
    ]
