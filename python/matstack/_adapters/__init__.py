"""One adapter for each array library."""

import functools
import sys
from collections.abc import Callable, Iterable

from matstack._adapters.base import Adapter
from matstack._adapters.dlpack import DlpackAdapter
from matstack._adapters.numpy import NumpyAdapter
from matstack._types import Array

_NUMPY = NumpyAdapter()


def adapter_for(values: Iterable[Array]) -> Adapter:
    """Choose by the first value that has a library of its own. The adapter refuses any other's."""
    for value in values:
        if make_adapter := _adapter_class(value.__class__):
            return make_adapter(value)
    return _NUMPY


@functools.cache
def _adapter_class(kind: type) -> Callable[[Array], Adapter] | None:
    if is_from(kind, "torch", "Tensor"):
        from matstack._adapters.torch import TorchAdapter

        return TorchAdapter
    if is_from(kind, "cupy", "ndarray"):
        from matstack._adapters.cupy import CupyAdapter

        return CupyAdapter
    if hasattr(kind, "__dlpack__") and not is_from(kind, "numpy", "ndarray"):
        return DlpackAdapter
    return None


def is_from(kind: type, module: str, name: str) -> bool:
    """Whether a class derives from a library's. Whoever has its arrays has already imported it."""
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))
