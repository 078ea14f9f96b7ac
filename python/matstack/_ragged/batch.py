"""The class `matstack.Ragged`."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any, Final, SupportsIndex, overload

import numpy as np

from matstack import _native
from matstack._native import RaggedLayout
from matstack._ragged import flat
from matstack._types import Array

_NATIVE_TYPES: Final = frozenset(map(np.dtype, "fdFD"))


class Ragged:
    """A batch of matrices, or of vectors, of mixed sizes.

    The functions take it in place of a stack, and work member by member. Their matrices and vectors
    come back as a `Ragged`. Statuses, and results of one number for each member, are plain arrays.

    Args:
        matrices: Arrays of NumPy, PyTorch or CuPy on one device, or lists. They are copied.
    """

    __module__ = "matstack"
    __slots__ = ("_data", "_layout")
    _data: Array
    _layout: RaggedLayout

    def __init__(self, matrices: Iterable[Array], /) -> None:
        if not np.iterable(matrices):
            raise TypeError(f"Ragged: expected a list of arrays, got {type(matrices).__name__}")
        given = list(matrices)
        adapter = flat.adapter_of(given)
        members = [flat.adopt(adapter, x, f"Ragged: member {i}") for i, x in enumerate(given)]
        _require_alike(members)
        shapes = np.array([member.shape for member in members], np.int64)
        rank = members[0].ndim if members else 2
        self._layout = RaggedLayout.of_shapes(shapes.tobytes(), len(members), rank, adapter)
        order = np.argsort(flat.offsets_and_shapes(self._layout)[0]).tolist()
        self._data = flat.join(members[i] for i in order) if members else np.empty(0)

    @classmethod
    def packed(cls, data: Array, shapes: Array, /) -> "Ragged":
        """Make a batch that shares the memory of `data`, and so sees later changes to it.

        Args:
            data: One axis, with one row-major member after another.
            shapes: Integers: (rows, columns) for each matrix, or a length for each vector.
        """
        adapter = flat.adapter_of([data])
        data = flat.adopt(adapter, data, "Ragged.packed: data")
        extents = _read_shapes(shapes)
        layout = RaggedLayout.of_shapes(extents.tobytes(), len(extents), extents.shape[1], adapter)
        if data.shape != (layout.elements,):
            raise ValueError(
                f"Ragged.packed: data has shape {tuple(data.shape)}, "
                f"expected ({layout.elements},) for these shapes"
            )
        return assemble(data, layout.packed(adapter))

    @property
    def shapes(self) -> Array:
        """A NumPy array with a row of extents for each member."""
        return flat.offsets_and_shapes(self._layout)[1].copy()

    def pack(self) -> Array:
        """Copy the members in order to a new array of one axis, as `Ragged.packed` takes them."""
        adapter = flat.adapter_of([self._data])
        data, dtype = adapter.adopt(self._data)
        is_native = dtype in _NATIVE_TYPES and dtype.itemsize == data.itemsize
        if flat.is_watched(data) or not is_native:
            return flat.in_order(data, self._layout, slice(None))
        result = adapter.allocate(dtype, (self._layout.elements,))
        source, layout = adapter.read(data, dtype), self._layout
        _native.copy_ragged("Ragged.pack", source, layout, result, layout.packed(adapter), adapter)
        return adapter.export(result.owner)

    def __len__(self) -> int:
        return self._layout.members

    @overload
    def __getitem__(self, index: SupportsIndex) -> Array: ...
    @overload
    def __getitem__(self, index: slice) -> "Ragged": ...
    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        """Give a view of one member, or for a slice a copy of several."""
        if isinstance(index, slice):
            if members := [self[i] for i in range(len(self))[index]]:
                return Ragged(members)
            return Ragged.packed(self._data[:0], np.empty((0, self._layout.rank), np.int64))
        try:
            position = operator.index(index)
        except TypeError:
            raise TypeError(f"Ragged: index is {index!r}, expected an integer or a slice") from None
        if not -len(self) <= position < len(self):
            raise IndexError(f"Ragged: index is {position}, expected one of {len(self)} members")
        offset, shape = self._layout.member(position % len(self))
        return self._data[offset : offset + math.prod(shape)].reshape(shape)

    def __iter__(self) -> Iterator[Array]:
        if not (len(self) and flat.is_watched(self._data)):
            return (self[i] for i in range(len(self)))
        # The gradient of each separate slice would be as long as all the data.
        shapes = self.shapes
        pieces = self.pack().split(shapes.prod(axis=1).tolist())
        return (piece.reshape(shape) for piece, shape in zip(pieces, shapes.tolist(), strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged.packed, (self.pack(), self.shapes)

    def __repr__(self) -> str:
        kind = "matrices" if self._layout.rank == 2 else "vectors"
        return f"<matstack.Ragged of {len(self)} {kind}, {self._data.dtype}>"


def assemble(data: Array, layout: RaggedLayout) -> Ragged:
    batch = Ragged.__new__(Ragged)
    batch._data, batch._layout = data, layout
    return batch


def parts_of(batch: Ragged) -> tuple[Array, RaggedLayout]:
    return batch._data, batch._layout


def _require_alike(members: list[Array]) -> None:
    for i, member in enumerate(members):
        if member.ndim not in (1, 2) or member.ndim != members[0].ndim:
            wanted = "as many axes as the first" if i else "a matrix or a vector"
            shape = tuple(member.shape)
            raise ValueError(f"Ragged: member {i} has shape {shape}, expected {wanted}")
        device, first = getattr(member, "device", None), getattr(members[0], "device", None)
        if device != first:
            raise ValueError(f"Ragged: member {i} is on {device}, expected {first} like the first")


def _read_shapes(shapes: Array) -> flat.Integers:
    wanted = "expected (members, 2), (members, 1) or (members,)"
    # A GPU's arrays do not become NumPy's unasked.
    if hasattr(shapes, "tolist") and not isinstance(shapes, np.ndarray):
        shapes = np.array(shapes.tolist()).reshape(tuple(shapes.shape))
    try:
        extents = np.asarray(shapes)
    except ValueError:
        raise ValueError(f"Ragged.packed: shapes has rows of unequal lengths, {wanted}") from None
    if extents.size and extents.dtype.kind not in "iu":
        raise TypeError(f"Ragged.packed: shapes has type {extents.dtype}, expected integers")
    if extents.ndim == 1:
        extents = extents[:, None] if extents.size else extents.reshape(0, 2)
    if extents.ndim != 2 or extents.shape[1] not in (1, 2):
        raise ValueError(f"Ragged.packed: shapes has shape {extents.shape}, {wanted}")
    return extents.astype(np.int64)
