"""Complex arrays that are stored as real ones, in any array library."""

import abc
from collections.abc import Callable, Iterable
from typing import Final

import numpy as np

from matstack import _native
from matstack._adapters import adapter_for
from matstack._adapters.base import Adapter, type_name
from matstack._native import Handle
from matstack._types import Array, DType, Shape


class ComplexAdapter(Adapter):
    """Stands in front of the adapter of the library that holds the parts."""

    def __init__(self, values: Iterable[Array]) -> None:
        self._library = adapter_for(values)
        self.stream = self._library.stream
        self.threads = self._library.threads

    def read_indices(self, value: object) -> Handle:
        return self._library.read_indices(value)

    def allocate(self, dtype: DType, shape: Shape) -> Handle:
        if dtype.kind != "c":
            return self._library.allocate(dtype, shape)
        return self._allocate_parts(np.finfo(dtype).dtype, shape)

    def export(self, result: Array) -> Array:
        if isinstance(result, tuple):
            return tuple(map(self._library.export, result))
        return self._library.export(result)

    @abc.abstractmethod
    def _allocate_parts(self, real_dtype: DType, shape: Shape) -> Handle: ...

    def _adopt_part(self, value: object) -> tuple[Array, DType]:
        array, dtype = self._library.adopt(value)
        require_real(dtype)
        return array, dtype


class Interleaved(ComplexAdapter):
    """Arrays whose last axis holds the real and the imaginary part, at any stride."""

    def adopt(self, value: object) -> tuple[Array, DType]:
        return self._adopt_part(value)

    def read(self, array: Array, dtype: DType) -> Handle:
        return _native.as_interleaved(self._library.read(array, dtype))

    def write(self, out: object) -> Handle:
        return _native.as_interleaved(self._library.write(out))

    def _allocate_parts(self, real_dtype: DType, shape: Shape) -> Handle:
        return _native.as_interleaved(self._library.allocate(real_dtype, (*shape, 2)))


class Planar(ComplexAdapter):
    """Pairs of arrays, (real, imag)."""

    def __init__(self, values: Iterable[Array]) -> None:
        super().__init__(part for value in values if _is_pair(value) for part in value)

    def adopt(self, value: object) -> tuple[Array, DType]:
        (real, real_dtype), (imag, imag_dtype) = map(self._adopt_part, parts_of(value))
        return (real, imag), np.promote_types(real_dtype, imag_dtype)

    def read(self, array: Array, dtype: DType) -> Handle:
        real, imag = (self._library.read(part, dtype) for part in array)
        if in_place := _native.as_planar(real, imag):
            return in_place
        copy = self._allocate_parts(dtype, tuple(real.owner.shape))
        for destination, source in zip(copy.owner, (real, imag), strict=True):
            destination[...] = source.owner
        return copy

    def write(self, out: object) -> Handle:
        return _writable_pair(*map(self._library.write, parts_of(out)))

    def _allocate_parts(self, real_dtype: DType, shape: Shape) -> Handle:
        return _writable_pair(*(self._library.allocate(real_dtype, shape) for _ in range(2)))


STORAGES: Final[dict[str, Callable[[Iterable[Array]], Adapter]]] = {
    "planar": Planar,
    "interleaved": Interleaved,
}


def require_real(dtype: DType) -> None:
    if dtype.kind == "c":
        raise TypeError(f"expected parts in real arrays, got {dtype}")


def _writable_pair(real: Handle, imag: Handle) -> Handle:
    handle = _native.as_planar(real, imag)
    if handle is None:
        raise ValueError("expected parts with the same strides")
    return handle


def _is_pair(value: object) -> bool:
    return isinstance(value, (tuple, list)) and len(value) == 2


def parts_of(value: Array) -> Iterable[object]:
    if not _is_pair(value):
        raise TypeError(f"expected a pair of arrays, (real, imag), got {type_name(value)}")
    return tuple(value)
