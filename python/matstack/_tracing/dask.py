"""Calls on Dask arrays, which are checked at once and computed later."""

import math
from collections.abc import Sequence
from typing import Final

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from matstack._adapters import adapter_for
from matstack._adapters.base import INDEX_RANGE, INT32, require_integers, type_name
from matstack._adapters.numpy import PLAIN_VALUES, NumpyAdapter
from matstack._specs import BoundOperation
from matstack._tracing import dask_chunks, dask_tall
from matstack._tracing.framework import Framework
from matstack._tracing.shapes import ResultTypes
from matstack._types import Array, DType


class Dask(Framework):
    """NumPy arrays may join a call, as they may any of Dask's own."""

    lib = da

    def adopt(self, value: object) -> tuple[Array, DType]:
        if isinstance(value, (np.ndarray, *PLAIN_VALUES)):
            array, dtype = NumpyAdapter().adopt(value)
            return da.from_array(array), dtype
        if not isinstance(value, da.Array):
            raise TypeError(f"expected a Dask array like the others, got {type_name(value)}")
        like_a_chunk = meta_from_array(value, ndim=1)
        return value, adapter_for([like_a_chunk]).adopt(like_a_chunk)[1]

    def read(self, array: Array, dtype: DType) -> Array:
        return array.astype(dtype)

    def read_indices(self, value: object) -> Array:
        array, dtype = self.adopt(value)
        require_integers(dtype)
        return array if dtype == INT32 else array.astype(np.int64).clip(*INDEX_RANGE).astype(INT32)

    def write(self, out: object) -> Array:
        raise TypeError("Dask arrays cannot be written to. Use the function's result")

    def is_complex(self, x: Array) -> bool:
        return bool(x.dtype.kind == "c")

    def join(self, real: Array, imag: Array) -> Array:
        axes = tuple(range(real.ndim))
        meta = meta_from_array(real, dtype=np.promote_types(real.dtype, np.complex64))
        return da.blockwise(_join_chunks, axes, real, axes, imag, axes, meta=meta)

    def result_types(self, operation: BoundOperation, arrays: Sequence[Array]) -> ResultTypes:
        return dask_chunks.result_types(operation, arrays)

    def run(
        self, operation: BoundOperation, arrays: Sequence[Array], report: int
    ) -> tuple[Array, ...]:
        self.result_types(operation, arrays)
        if operation.function == "matmul" and any(math.prod(x.numblocks[-2:]) > 1 for x in arrays):
            return da.matmul(*arrays), None
        if dask_tall.suits(operation, arrays[0]):
            return dask_tall.run(operation, arrays, report)
        return dask_chunks.map_over_batch(operation, arrays, report)


DASK: Final = Dask()


def _join_chunks(real: Array, imag: Array) -> Array:
    joined = real.astype(np.promote_types(real.dtype, np.complex64))
    joined.imag = imag
    return joined
