"""Says whether torch.compile is reading the caller, without importing PyTorch.

That code must not look in `sys.modules`. The compiler would walk the whole dictionary, and fail if
anything were imported meanwhile.
"""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from typing import Final

from matstack._imports import once_imported

# PyTorch's own function takes its place.
is_compiling: Callable[[], bool] = bool


@contextlib.contextmanager
def _asking_pytorch() -> Iterator[None]:
    global is_compiling
    is_compiling = getattr(importlib.import_module("torch.compiler"), "is_dynamo_compiling", bool)
    yield


# It lasts as long as the process.
_WAIT: Final = once_imported("torch.compiler", _asking_pytorch)
_WAIT.__enter__()
