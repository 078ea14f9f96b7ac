"""Arrays of any other library that speaks DLPack.

They are viewed as NumPy or CuPy arrays, and the results are handed back the same way. Neither step
copies, and on a GPU each makes the receiver's stream wait for the sender's.
"""

import importlib
import sys
from types import ModuleType
from typing import Final

from matstack._adapters.base import Adapter, type_name
from matstack._adapters.numpy import PLAIN_VALUES, NumpyAdapter
from matstack._native import Handle
from matstack._types import Array, DType, Shape

# DLPack's codes for device memory and for managed memory.
_CUDA_DEVICES: Final = (2, 13)


class DlpackAdapter(Adapter):
    """Stands in front of the adapter for NumPy or for CuPy."""

    def __init__(self, first: Array) -> None:
        self._first = first
        self._library = _library_of(first)
        self._outs: dict[int, Array] = {}
        if first.__dlpack_device__()[0] in _CUDA_DEVICES:
            self._viewer = _import_cupy(first)
            from matstack._adapters.cupy import CupyAdapter

            self._views: Adapter = CupyAdapter(self._viewer.from_dlpack(first))
        else:
            self._viewer = sys.modules["numpy"]
            self._views = NumpyAdapter()
        self.stream = self._views.stream

    def adopt(self, value: object) -> tuple[Array, DType]:
        return self._views.adopt(self._view(value))

    def read(self, array: Array, dtype: DType) -> Handle:
        return self._views.read(array, dtype)

    def read_indices(self, value: object) -> Handle:
        return self._views.read_indices(self._view(value))

    def write(self, out: object) -> Handle:
        view = self._view(out)
        self._outs[id(view)] = out
        return self._views.write(view)

    def allocate(self, dtype: DType, shape: Shape) -> Handle:
        return self._views.allocate(dtype, shape)

    def export(self, result: Array) -> Array:
        # An `out` is handed over too, since that is what orders the streams.
        exported = result if self._library is None else self._library.from_dlpack(result)
        return self._outs.get(id(result), exported)

    def _view(self, value: Array) -> Array:
        if isinstance(value, PLAIN_VALUES):
            return value
        if not hasattr(value, "__dlpack__") or _library_of(value) is not self._library:
            wanted = type_name(self._first)
            raise TypeError(f"expected a {wanted} like the others, got {type_name(value)}")
        try:
            return self._viewer.from_dlpack(value)
        except BufferError as error:
            raise TypeError(f"cannot borrow this {type_name(value)}: {error}") from None


def _library_of(array: Array) -> ModuleType | None:
    """The module whose `from_dlpack` makes such arrays. None for a library that only exports."""
    if hasattr(array, "__array_namespace__"):
        candidates = [array.__array_namespace__()]
    else:
        packages = (kind.__module__.partition(".")[0] for kind in type(array).__mro__)
        candidates = [sys.modules.get(name) for name in packages if name != "__main__"]
    return next((module for module in candidates if hasattr(module, "from_dlpack")), None)


def _import_cupy(array: Array) -> ModuleType:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise ImportError(f"matstack needs CuPy to read a {type_name(array)} on a GPU") from error
