"""What fused calls need of an array library, beside passes."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from matstack._fusion.elementwise import NUMPY_NAMES
from matstack._fusion.program import Entry, Program
from matstack._types import Array, DType, Shape

# Takes the carries and one item of each sequence. Gives the next carries, and what to stack.
Round: TypeAlias = Callable[[list[Array], list[Array]], tuple[list[Array], list[Array]]]


class Library:
    """For one that spells things as NumPy does."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def function(self, name: str) -> Any:
        """Find an elementwise function by a program's name for it."""
        if name == "complex":
            return lambda re, im: re + 1j * im
        return getattr(self.module, NUMPY_NAMES.get(name, name))

    def cast(self, x: Array, dtype: DType) -> Array:
        return x if x.dtype == dtype else x.astype(dtype)

    def full(self, shape: Shape, number: Any, dtype: DType) -> Array:
        return self.module.full(shape, number, dtype)

    def constant(self, array: Array) -> Array:
        return self.module.asarray(array)

    def detach(self, x: Array) -> Array:
        return x

    def loop(
        self, step: Round, carries: list[Array], items: list[Array], backwards: bool
    ) -> tuple[list[Array], list[Array]]:
        """There is at least one round."""
        order, outputs = slice(None, None, -1 if backwards else 1), []
        for i in range(items[0].shape[0])[order]:
            carries, output = step(carries, [x[i] for x in items])
            outputs.append(output)
        return carries, [self.module.stack(each) for each in zip(*outputs[order], strict=True)]

    # The rest follow from those.

    def zeros(self, shape: Shape, dtype: DType) -> Array:
        return self.module.broadcast_to(self.full((), 0, dtype), shape)

    def as_array(self, value: Array, dtype: DType) -> Array:
        return self.cast(value, dtype) if hasattr(value, "shape") else self.full((), value, dtype)

    def as_native(self, program: Program, inputs: Sequence[Array]) -> list[Array]:
        types = map(program.native_dtype, program.inputs)
        return [self.as_array(x, dtype) for x, dtype in zip(inputs, types, strict=True)]

    def from_native(self, program: Program, outputs: Sequence[Array]) -> list[Array]:
        return [self._declared(x, entry) for x, entry in zip(outputs, program.results, strict=True)]

    def _declared(self, x: Array, entry: Entry) -> Array:
        if not entry.is_inexact:
            x = self.module.where(x != x, failed_value(entry), x)
        with np.errstate(over="ignore"):
            return self.cast(x, entry.dtype)

    def mapped_axis_first(
        self, program: Program, inputs: Sequence[Array], axes: Sequence[int | None]
    ) -> list[Array]:
        """Make the axis that vmap maps over the first of the batch."""
        ranks = [
            len(program.batch_of(i, x.shape)) - (axis is not None)
            for i, (x, axis) in enumerate(zip(inputs, axes, strict=True))
        ]
        moved = list(inputs)
        for i, axis in enumerate(axes):
            if axis is not None:
                first = int(program.is_item(i))
                key = (slice(None),) * (first + 1) + (None,) * (max(ranks) - ranks[i])
                moved[i] = self.module.moveaxis(inputs[i], axis, first)[key]
        return moved


def failed_value(entry: Entry) -> Any:
    """What a failed member's output holds."""
    return {"f": math.nan, "c": complex(math.nan, math.nan), "i": -1}.get(entry.dtype.kind, False)


@functools.cache
def library_of(module: Any) -> Library:
    return Library(module)
