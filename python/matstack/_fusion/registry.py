"""Fused functions by name, since torch.compile can pass its later stages nothing but plain data."""

import weakref
from typing import Any, Final

BY_TOKEN: Final[weakref.WeakValueDictionary[str, Any]] = weakref.WeakValueDictionary()
