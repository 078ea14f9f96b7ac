"""Complex arrays that are stored as real ones, in traced calls. Their parts are copied together."""

from typing import Any, Protocol

import numpy as np

from matstack._adapters.complex_as_reals import parts_of, require_real
from matstack._arguments import Reader
from matstack._types import Array, DType


class PartsReader(Reader[Array], Protocol):
    """What the library that holds the parts must offer."""

    # The module that has the library's `stack`.
    lib: Any

    def join(self, real: Array, imag: Array) -> Array:
        """Make a complex array."""


class ComplexReader:
    """Reads (real, imag) pairs if `planar`, and otherwise arrays with a last axis of 2."""

    def __init__(self, framework: PartsReader, *, planar: bool) -> None:
        self._framework = framework
        self._planar = planar

    def adopt(self, value: object) -> tuple[Array, DType]:
        if not self._planar:
            array, dtype = self._adopt_part(value)
            if array.ndim == 0 or array.shape[-1] != 2:
                raise ValueError(f"expected a last axis of 2, got shape {tuple(array.shape)}")
            return (array[..., 0], array[..., 1]), dtype
        (real, real_dtype), (imag, imag_dtype) = map(self._adopt_part, parts_of(value))
        if real.shape != imag.shape:
            shapes = f"{tuple(real.shape)} and {tuple(imag.shape)}"
            raise ValueError(f"expected parts of one shape, got {shapes}")
        return (real, imag), np.promote_types(real_dtype, imag_dtype)

    def read(self, array: Array, dtype: DType) -> Array:
        return self._framework.join(*(self._framework.read(part, dtype) for part in array))

    def read_indices(self, value: object) -> Array:
        return self._framework.read_indices(value)

    def write(self, out: object) -> Array:
        return [self._framework.write(part) for part in (parts_of(out) if self._planar else [out])]

    def split(self, result: Array) -> Array:
        parts = (result.real, result.imag)
        return parts if self._planar else self._framework.lib.stack(parts, -1)

    def _adopt_part(self, value: object) -> tuple[Array, DType]:
        array, dtype = self._framework.adopt(value)
        require_real(dtype)
        return array, dtype
