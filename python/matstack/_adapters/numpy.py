"""NumPy arrays, and whatever NumPy converts to them."""

import sys
from typing import Final

import numpy as np

from matstack import _native
from matstack._adapters.base import (
    INDEX_RANGE,
    INT32,
    Adapter,
    repeating_strides,
    require_integers,
    type_name,
    without_repeats,
)
from matstack._native import Handle
from matstack._types import Array, DType, Shape

# What belongs to no library and no device, and so may join any call.
PLAIN_VALUES: Final = (list, tuple, int, float, complex, np.generic)

# By kind. Anything wider would be computed in less precision than it has.
_WIDEST_ITEM: Final = {"b": 1, "i": 8, "u": 8, "f": 8, "c": 16}


def to_ndarray(value: object) -> Array:
    """Convert as NumPy does, if that gives numbers that matstack can use."""
    array = np.asarray(value)
    _refuse_masked(value)
    if array.dtype.kind in "OSU" and array.ndim == 0 and not isinstance(value, np.ndarray):
        raise TypeError(f"expected an array or a list, got {type_name(value)}")
    if array.dtype.kind not in _WIDEST_ITEM or array.itemsize > _WIDEST_ITEM[array.dtype.kind]:
        raise TypeError(f"expected numbers no wider than float64 or complex128, got {array.dtype}")
    return array


class NumpyAdapter(Adapter):
    """For the calls that the native module's own path for plain ndarrays turns down."""

    def adopt(self, value: object) -> tuple[Array, DType]:
        array = to_ndarray(value)
        return array, array.dtype

    def read(self, array: Array, dtype: DType) -> Handle:
        if array.dtype != dtype or not array.flags.aligned:
            distinct = without_repeats(array, array.strides).astype(dtype)
            # np.broadcast_to would swallow a TypeError that a signal handler raises inside it.
            strides = repeating_strides(distinct)
            array = np.lib.stride_tricks.as_strided(distinct, array.shape, strides, writeable=False)
        return _native.borrow_ndarray(array)

    def read_indices(self, value: object) -> Handle:
        array, dtype = self.adopt(value)
        require_integers(dtype)
        if dtype != INT32:
            array = np.asarray(array.astype(np.int64).clip(*INDEX_RANGE))
        return self.read(array, INT32)

    def write(self, out: object) -> Handle:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"expected a NumPy array like the inputs, got {type_name(out)}")
        _refuse_masked(out)
        if not out.flags.writeable:
            raise ValueError("expected a writable array, got a read-only one")
        return _native.borrow_ndarray(out)

    def allocate(self, dtype: DType, shape: Shape) -> Handle:
        return _native.allocate_ndarray(dtype, shape)


def _refuse_masked(value: object) -> None:
    # Whoever has a masked array has already imported numpy.ma.
    masked = getattr(sys.modules.get("numpy.ma"), "MaskedArray", None)
    if masked is not None and _holds(value, masked):
        raise TypeError("expected a plain array, got a masked one, whose mask would be lost")


def _holds(value: object, kind: type) -> bool:
    """Look into nested lists too."""
    if not isinstance(value, (list, tuple)):
        return isinstance(value, kind)
    return not {*map(type, value)} <= {int, float, complex} and any(_holds(x, kind) for x in value)
