"""The arguments and results of operations, known without running them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple

from matstack import _native
from matstack._arguments import INDICES, TOLERANCES
from matstack._derivatives.algebra import Operation
from matstack._types import Array, DType, Shape

_NAMES: Final = {
    "lu_solve": ("lu", INDICES, "b"),
    "cholesky_solve": ("factor", "b"),
    "pinv": ("a", TOLERANCES),
    "matrix_rank": ("a", TOLERANCES),
    "skew_sylvester": ("p", "c", "basis", "weights"),
}
_CORE_AXES: Final = {INDICES: 1, TOLERANCES: 0}


class Signature(NamedTuple):
    """`pivot_cause` explains a positive status. It is None if matrices cannot fail."""

    results: list[tuple[DType, Shape]]
    batch: Shape
    pivot_cause: str | None


def argument_names(function: str) -> tuple[str, ...]:
    """The last ones may be optional."""
    return _NAMES.get(function, ("a", "b", TOLERANCES))


@functools.cache
def core_axes(function: str) -> tuple[int, ...]:
    """Count the axes of each argument that are not the batch's."""
    return tuple(_CORE_AXES.get(name, 2) for name in argument_names(function))


def mapped_axis_first(
    lib: Any, function: str, arrays: Sequence[Array], axes: Sequence[int | None]
) -> list[Array]:
    """Make the axis that vmap maps the first of the whole batch. `lib` is torch or jax.numpy."""
    operands = list(zip(arrays, axes, core_axes(function), strict=False))
    depth = max(x.ndim - core + (axis is None) for x, axis, core in operands)
    return [
        x if axis is None else lib.moveaxis(x, axis, 0)[:, *[None] * (depth + core - x.ndim)]
        for x, axis, core in operands
    ]


def find_signature(
    operation: Operation,
    inputs: Sequence[tuple[DType, Shape]],
    example_of: Callable[[Any], int],
    broadcast: Callable[..., Shape],
) -> Signature:
    """Apply the native shape rules, and raise their errors, for extents that may be symbols.

    The rules run on an example of each extent. They only match extents, choose the first matrix's
    shorter side and copy extents to the results, so each result can be traced to its symbol.
    """
    examples = [(dtype, tuple(map(example_of, shape))) for dtype, shape in inputs]
    results, pivot_cause = _native.dry_run(operation.function, examples, dict(operation.options))

    batches = []
    extents: list[Any] = []
    for (_, shape), axes in zip(inputs, core_axes(operation.function), strict=False):
        split = max(0, len(shape) - axes)
        batches.append(shape[:split])
        extents += shape[split:]
    symbols: dict[int, Any] = {}
    # Asking these questions is what makes a compiler remember that their answers mattered.
    for extent in extents:
        bool(symbols.setdefault(example_of(extent), extent) == extent)
    if operation.function != "matmul":
        bool(extents[0] < extents[1])

    batch = tuple(broadcast(*batches))
    shaped = [
        (dtype, batch + tuple(symbols.get(extent, extent) for extent in shape[len(batch) :]))
        for dtype, shape in results
    ]
    return Signature(shaped, batch, pivot_cause)
