"""Brings a call's arrays to their common type, for any array library."""

import functools
from collections.abc import Sequence
from typing import Final, Protocol, TypeVar

import numpy as np

from matstack._signals import is_from_signal_handler
from matstack._specs import SPECS, Kind
from matstack._types import Array, DType

# What to do about failed matrices. The values are shared with the native module.
REPORT_NOTHING, REPORT_FAILURES, REPORT_STATUS = range(3)

_ARGUMENT_ERRORS: Final = (TypeError, ValueError, MemoryError, RuntimeError)
_Read = TypeVar("_Read")
_Read_co = TypeVar("_Read_co", covariant=True)


class Reader(Protocol[_Read_co]):
    """The part of an `Adapter` that takes arguments in. Traced calls get arrays, not handles."""

    def adopt(self, value: object) -> tuple[Array, DType]: ...
    def read(self, array: Array, dtype: DType) -> _Read_co: ...
    def read_indices(self, value: object) -> _Read_co: ...
    def write(self, out: object) -> _Read_co: ...


def read_arguments(
    function: str, reader: Reader[_Read], arrays: Sequence[Array], out: Array
) -> tuple[list[_Read], _Read | None]:
    """Promote the inputs, and put names to the reader's complaints."""
    spec, adopted, dtypes, inputs = SPECS[function], {}, [], []
    arguments = list(zip(spec.inputs, spec.kinds, arrays, strict=False))
    try:
        for name, holds, value in arguments:
            if holds == Kind.VALUES:
                adopted[name], dtype = reader.adopt(value)
                dtypes.append(dtype)
        common = _working_dtype(*dtypes)
        for name, holds, value in arguments:
            if holds == Kind.VALUES:
                inputs.append(reader.read(adopted[name], common))
            elif holds == Kind.INDICES:
                inputs.append(reader.read_indices(value))
            else:
                inputs.append(_read_tolerances(reader, value, common))
        name = "out"
        return inputs, None if out is None else reader.write(out)
    except _ARGUMENT_ERRORS as error:
        if is_from_signal_handler(error):
            raise
        kind = next(kind for kind in _ARGUMENT_ERRORS if isinstance(error, kind))
        raise kind(f"{function}: {name}: {error}") from None


def _read_tolerances(reader: Reader[_Read], value: Array, working_dtype: DType) -> _Read:
    array, dtype = reader.adopt(value)
    if dtype.kind == "c":
        raise TypeError(f"expected real numbers, got {dtype}")
    return reader.read(array, np.finfo(working_dtype).dtype)


@functools.cache
def _working_dtype(*dtypes: DType) -> DType:
    """Promote as NumPy does. Then integers become float64, and half precision float32."""
    common = np.result_type(*dtypes)
    return np.promote_types(common, np.float32) if common.kind in "fc" else np.dtype(np.float64)
