"""What matstack needs from an array library."""

import abc
from typing import Final

import numpy as np

from matstack._native import Handle
from matstack._types import Array, DType, Shape

INT32: Final[DType] = np.dtype(np.int32)
# Wider indices are clamped to this, so that one out of range cannot wrap around into it.
INDEX_RANGE: Final = (-1, 2**31 - 1)


class Adapter(abc.ABC):
    """Serves one call. Its errors leave out the function and the argument: the caller adds them."""

    # The CUDA stream to queue work on. None on the CPU.
    stream: int | None = None
    # The most CPU threads to use. 0 is matstack's own setting.
    threads: int = 0

    @abc.abstractmethod
    def adopt(self, value: object) -> tuple[Array, DType]:
        """Accept an input as this library's array, and give the type to promote it by."""

    @abc.abstractmethod
    def read(self, array: Array, dtype: DType) -> Handle:
        """Borrow an adopted array as `dtype`, or a copy if it cannot be read as it is."""

    @abc.abstractmethod
    def read_indices(self, value: object) -> Handle:
        """Accept integers of any width, and borrow them as int32."""

    @abc.abstractmethod
    def write(self, out: object) -> Handle:
        """Borrow the user's output array, never a copy."""

    @abc.abstractmethod
    def allocate(self, dtype: DType, shape: Shape) -> Handle:
        """Make an array on the inputs' device, or raise MemoryError."""

    def export(self, result: Array) -> Array:
        """Turn a handle's owner, once the work on it is queued, into what the user gets."""
        return result


def without_repeats(array: Array, strides: Shape) -> Array:
    """Cut each broadcast axis to one element, so that a copy does not expand it."""
    return array[(*(slice(None) if stride else slice(1) for stride in strides), ...)]


def repeating_strides(distinct: Array) -> Shape:
    """The strides that expand such a copy again."""
    steps = zip(distinct.strides, distinct.shape, strict=True)
    return tuple(stride if size > 1 else 0 for stride, size in steps)


def require_integers(dtype: DType) -> None:
    """Refuse indices of any other type."""
    if dtype.kind not in "iu":
        raise TypeError(f"expected integers, got {dtype}")


def type_name(value: object) -> str:
    """Name a value's type as a user would, with its library."""
    kind = type(value)
    library = kind.__module__.partition(".")[0]
    return kind.__name__ if library == "builtins" else f"{library}.{kind.__name__}"
