"""One adapter for each array library."""

import functools
import sys
from collections.abc import Callable, Iterable

from matstack._adapters.base import Adapter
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
    # Whoever has a tensor has imported torch, so there is never a need to import it here.
    torch = sys.modules.get("torch")
    if torch is not None and issubclass(kind, torch.Tensor):
        from matstack._adapters.torch import TorchAdapter

        return TorchAdapter
    return None
