"""Type aliases, and the home of the named tuples that functions return."""

from typing import Any, TypeAlias, TypeVar

import numpy as np

# Any library's array, or nested lists. Naming them would import optional libraries.
Array: TypeAlias = Any
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

_Class = TypeVar("_Class", bound=type)


def result_type(kind: _Class) -> _Class:
    """Have pickles find a function's named tuple in this module, wherever it is defined."""
    kind.__module__ = __name__
    globals()[kind.__name__] = kind
    return kind
