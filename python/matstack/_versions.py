"""The oldest versions of the optional libraries that matstack works with."""

import re
from types import ModuleType
from typing import Final

_OLDEST: Final = {"torch": ("PyTorch", "2.5"), "jax": ("JAX", "0.6.2")}


def require_supported(library: ModuleType) -> None:
    """Call it before using any of the library's names, which an older version may lack."""
    name, oldest = _OLDEST[library.__name__]
    if _numbers(library.__version__) < _numbers(oldest):
        raise ImportError(f"matstack needs {name} {oldest} or newer, found {library.__version__}")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
