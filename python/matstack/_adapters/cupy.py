"""CuPy arrays."""

import cupy
import cupy.lib.stride_tricks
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
from matstack._adapters.numpy import PLAIN_VALUES, to_ndarray
from matstack._native import Handle
from matstack._types import Array, DType, Shape


class CupyAdapter(Adapter):
    """Works on the device of the call's first array, and on that device's current stream."""

    def __init__(self, first: Array) -> None:
        self._device = first.device
        self.stream = cupy.cuda.get_current_stream(self._device.id).ptr

    def adopt(self, value: object) -> tuple[Array, DType]:
        if isinstance(value, cupy.ndarray):
            array = value
        elif isinstance(value, PLAIN_VALUES):
            with self._device:
                array = cupy.asarray(to_ndarray(value))
        else:
            raise TypeError(f"expected a CuPy array like the others, got {type_name(value)}")
        if array.dtype.name == "bfloat16":
            return array, np.dtype(np.float32)
        if array.dtype.kind not in "biufc":
            raise TypeError(f"expected a floating, complex or integer type, got {array.dtype}")
        return array, array.dtype

    def read(self, array: Array, dtype: DType) -> Handle:
        _require_aligned(array)
        if array.dtype != dtype:
            with array.device:
                distinct = without_repeats(array, array.strides).astype(dtype)
                # cupy.broadcast_to would swallow a signal handler's TypeError, as NumPy's does.
                strides = repeating_strides(distinct)
                array = cupy.lib.stride_tricks.as_strided(distinct, array.shape, strides)
        return _borrow(array)

    def read_indices(self, value: object) -> Handle:
        array, dtype = self.adopt(value)
        require_integers(dtype)
        if dtype != INT32:
            with array.device:
                array = array.astype(np.int64).clip(*INDEX_RANGE)
        return self.read(array, INT32)

    def write(self, out: object) -> Handle:
        if not isinstance(out, cupy.ndarray):
            raise TypeError(f"expected a CuPy array like the inputs, got {type_name(out)}")
        _require_aligned(out)
        return _borrow(out)

    def allocate(self, dtype: DType, shape: Shape) -> Handle:
        # CuPy's OutOfMemoryError is a MemoryError.
        with self._device:
            return _borrow(cupy.empty(shape, dtype))


def _require_aligned(array: Array) -> None:
    """There is no copying such an array: CuPy's own kernels would fault on it."""
    size = array.itemsize
    if array.data.ptr % min(size, 8) or any(stride % size for stride in array.strides):
        raise ValueError("expected an aligned array")


def _borrow(array: Array) -> Handle:
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return _native.borrow_memory(
        array, array.data.ptr, array.dtype, array.data.device_id, array.shape, strides, False
    )
