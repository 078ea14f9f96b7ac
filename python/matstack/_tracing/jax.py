"""Calls on JAX arrays, whether traced or not."""

import functools
from collections.abc import Sequence
from typing import Final

import jax
import jax.numpy as jnp
import numpy as np

from matstack import _native
from matstack._adapters.base import INDEX_RANGE, INT32, require_integers, type_name
from matstack._adapters.numpy import PLAIN_VALUES, NumpyAdapter
from matstack._arguments import REPORT_FAILURES
from matstack._errors import LinAlgError
from matstack._specs import BoundOperation
from matstack._tracing import jax_primitives
from matstack._tracing.framework import Framework
from matstack._tracing.jax_sharding import gathered
from matstack._tracing.shapes import ResultTypes
from matstack._types import Array, DType


class Jax(jax_primitives.JaxAlgebra, Framework):
    """NumPy arrays may join a call, as they may any of JAX's own."""

    def adopt(self, value: object) -> tuple[Array, DType]:
        if isinstance(value, (np.ndarray, *PLAIN_VALUES)):
            value, dtype = NumpyAdapter().adopt(value)
            return np.asarray(value, dtype.newbyteorder("=")), dtype
        if not isinstance(value, jax.Array):
            raise TypeError(f"expected a JAX array like the others, got {type_name(value)}")
        if jnp.issubdtype(value.dtype, jnp.floating) and value.dtype.itemsize < 4:
            return value, np.dtype(np.float16)
        if not (isinstance(value.dtype, np.dtype) and value.dtype.kind in "biufc"):
            raise TypeError(f"expected a floating, complex or integer type, got {value.dtype}")
        return value, value.dtype

    def read(self, array: Array, dtype: DType) -> Array:
        dtype = jax.dtypes.canonicalize_dtype(dtype)
        return (
            array
            if isinstance(array, jax.Array) and array.dtype == dtype
            else jnp.asarray(array, dtype)
        )

    def read_indices(self, value: object) -> Array:
        array, dtype = self.adopt(value)
        require_integers(dtype)
        if dtype.itemsize > INT32.itemsize:
            array = array.astype(np.int64).clip(*INDEX_RANGE)
        return self.read(array, INT32)

    def write(self, out: object) -> Array:
        raise TypeError("JAX arrays cannot be written to. Use the function's result")

    def join(self, real: Array, imag: Array) -> Array:
        return jax.lax.complex(real, imag)

    def result_types(self, operation: BoundOperation, arrays: Sequence[Array]) -> ResultTypes:
        return jax_primitives.result_types(operation, arrays)

    def run(
        self, operation: BoundOperation, arrays: Sequence[Array], report: int
    ) -> tuple[Array, ...]:
        outputs, any_failed = _run_compiled(operation, *arrays)
        traced = any(isinstance(x, jax.core.Tracer) for x in (*arrays, *outputs))
        if report == REPORT_FAILURES and not traced and any_failed:
            cause = self.result_types(operation, arrays).pivot_cause or ""
            status = _native.borrow_ndarray(np.asarray(outputs[-1]))
            message = _native.describe_failures(operation.function, cause, status)
            raise LinAlgError(message or "", outputs[-1])
        return outputs  # type: ignore[no-any-return]


JAX: Final = Jax()


@functools.partial(jax.jit, static_argnums=0)
def _run_compiled(
    operation: BoundOperation, *arrays: Array
) -> tuple[tuple[Array, ...], Array | None]:
    outputs = JAX.apply(operation, *map(gathered, arrays))
    return outputs, None if outputs[-1] is None else outputs[-1].any()
