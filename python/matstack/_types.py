"""Type aliases, and the home of the named tuples that functions return."""

from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

# Any library's array, or nested lists. Naming them would import optional libraries.
Array: TypeAlias = Any
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]


class _HasDlpack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class _HasNamespace(Protocol):
    """JAX's arrays, whose stubs leave out the method above."""

    def __array_namespace__(self) -> Any: ...


class _HasDaskGraph(Protocol):
    """Dask's arrays, and xarray's."""

    def __dask_graph__(self) -> Any: ...


class _HasArray(Protocol):
    def __array__(self) -> Any: ...


class _HasArrayInterface(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


# These are for the stubs that python/write_stubs.py writes. A call gives back an array of the same
# class for a KeptArray, and an ndarray for any other ArrayLike.
_OfALibrary: TypeAlias = _HasDlpack | _HasNamespace | _HasDaskGraph
KeptArray = TypeVar("KeptArray", bound=_OfALibrary)
PlainArray: TypeAlias = np.ndarray[Any, Any] | list[Any] | tuple[Any, ...]
ArrayLike: TypeAlias = (
    PlainArray | _OfALibrary | _HasArray | _HasArrayInterface | memoryview | range
)

_Class = TypeVar("_Class", bound=type)


def result_type(kind: _Class) -> _Class:
    """Have pickles find a function's named tuple in this module, wherever it is defined."""
    kind.__module__ = __name__
    globals()[kind.__name__] = kind
    return kind
