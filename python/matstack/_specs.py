"""The descriptions of the operations. Each is written beside its shape rule, in src/ops."""

import dataclasses
import enum
import functools
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from matstack import _native
from matstack._types import Shape

# The labels of an array's axes after the batch's.
Axes: TypeAlias = tuple[str, ...]


class Kind(enum.IntEnum):
    """What an input holds. Only values take part in promotion."""

    VALUES = 0
    INDICES = 1
    TOLERANCES = 2


class Signature(NamedTuple):
    """A parsed signature, such as "(n,n),(n,r?)->(n,r?)". src/ops/spec.h explains the notation."""

    inputs: tuple[Axes, ...]
    results: tuple[Axes, ...]

    def shapes(
        self, inputs: Sequence[Shape], broadcast: Callable[..., Shape]
    ) -> tuple[Shape, list[Shape]]:
        """Give a valid call's batch and its results' shapes. Extents may be symbols."""
        batches = []
        extents: dict[str, Any] = {}
        for shape, axes in zip(inputs, self.inputs, strict=False):
            own = [axis for axis in axes if len(shape) >= len(axes) or not is_optional(axis)]
            split = len(shape) - len(own)
            batches.append(shape[:split])
            for axis, extent in zip(own, shape[split:], strict=True):
                # Asking is what makes a compiler remember that the two must be equal.
                bool(extents.setdefault(axis, extent) == extent)

        def extent_of(axis: str) -> Any:
            if axis in extents:
                return extents[axis]
            return min(extents["m"], extents["n"]) if axis == "k" else int(axis)

        batch = tuple(broadcast(*batches))
        return batch, [
            (*batch, *(extent_of(a) for a in axes if a in extents or not is_optional(a)))
            for axes in self.results
        ]


def is_optional(axis: str) -> bool:
    """Whether a vector lacks this axis."""
    return axis.endswith("?")


@functools.cache
def _parse(signature: str) -> Signature:
    inputs, results = (
        tuple(tuple(filter(None, axes.split(","))) for axes in re.findall(r"\((.*?)\)", side))
        for side in signature.split("->")
    )
    return Signature(inputs, results)


@dataclasses.dataclass(frozen=True)
class OpSpec:
    """The fields are those of src/ops/spec.h."""

    name: str
    inputs: tuple[str, ...]
    kinds: tuple[int, ...]
    required_inputs: int
    signature: str
    variants: tuple[tuple[str, bool | str, str], ...] = ()
    options: tuple[str, ...] = ()
    can_fail: bool = False
    reduces_tall: bool = False

    @functools.cached_property
    def core_axes(self) -> tuple[int, ...]:
        """Count each input's axes that are not the batch's. No option changes that."""
        return tuple(map(len, _parse(self.signature).inputs))

    @functools.cached_property
    def result_count(self) -> int:
        return len(_parse(self.signature).results)


SPECS: Final = {fields["name"]: OpSpec(**fields) for fields in _native.describe_operations()}


_WITH_VECTORS: Final = " with vectors"
# Each of these is another operation, in which the vectors are matrices of one column.
ON_COLUMNS: Final = {"matvec": "matmul"} | {
    name: name.removesuffix(_WITH_VECTORS) for name in SPECS if name.endswith(_WITH_VECTORS)
}


def with_vectors(function: str, vectors: object) -> str:
    """Name the operation that a function's `vectors` option chooses."""
    if vectors is False:
        return function
    if not isinstance(vectors, (numbers.Number, np.bool_)):
        raise TypeError(f"{function}: vectors must be True or False, got {vectors!r}")
    return function + _WITH_VECTORS if vectors else function


class BoundOperation(NamedTuple):
    """An operation with its options, which never change, so that a compiler may cache by them."""

    function: str
    options: Mapping[str, Any]

    def __hash__(self) -> int:
        return hash((self.function, frozenset(self.options.items())))

    @property
    def spec(self) -> OpSpec:
        return SPECS[self.function]

    @property
    def signature(self) -> Signature:
        for option, value, signature in self.spec.variants:
            given = self.options[option]
            if value == (bool(given) if isinstance(value, bool) else given):
                return _parse(signature)
        return _parse(self.spec.signature)
