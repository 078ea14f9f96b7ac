"""The one way from a public function to the native module."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, Final

import numpy as np

from matstack import _native
from matstack._adapters import adapter_for
from matstack._adapters.base import Adapter
from matstack._errors import LinAlgError
from matstack._types import Array, DType

# Given as `check`, asks for (result, status).
WITH_STATUS: Final = object()

# The arguments that take no part in promotion.
_INDICES: Final = "pivots"
_TOLERANCES: Final = "rtol"
_REPORT_NOTHING, _REPORT_FAILURES, _REPORT_STATUS = range(3)
_ARGUMENT_ERRORS: Final = (TypeError, ValueError, MemoryError, RuntimeError)


def run(
    function: str,
    arrays: Mapping[str, Array],
    options: Mapping[str, object],
    *,
    out: Array = None,
    check: object = False,
    fields: Callable[..., Any] | None = None,
    adapter: Adapter | None = None,
) -> Any:
    """Run an operation of the native table. `fields` is the named tuple for several results."""
    report = _REPORT_FAILURES if check else _REPORT_NOTHING
    if check is WITH_STATUS:
        report = _REPORT_STATUS

    outcome = None if adapter else _native.run_if_plain(function, arrays, options, report, out)
    if outcome is None:
        adapter = adapter or adapter_for(arrays.values())
        inputs, destination = _borrow(function, adapter, arrays, out)
        outcome = _export(
            adapter, *_native.run(function, inputs, options, report, destination, adapter)
        )

    results, status, failures = outcome
    if failures:
        raise LinAlgError(failures, status)
    result = fields(*results) if fields else results[0]
    return (result, status) if report == _REPORT_STATUS else result


def _borrow(
    function: str, adapter: Adapter, arrays: Mapping[str, Array], out: Array
) -> tuple[list[_native.Handle], _native.Handle | None]:
    """Bring the inputs to their common type, and put names to an adapter's complaints."""
    adopted, dtypes, inputs = {}, [], []
    try:
        for name, value in arrays.items():
            if name not in (_INDICES, _TOLERANCES):
                adopted[name], dtype = adapter.adopt(value)
                dtypes.append(dtype)
        common = _working_dtype(*dtypes)
        for name, value in arrays.items():
            if name == _INDICES:
                inputs.append(adapter.read_indices(value))
            elif name == _TOLERANCES:
                inputs.append(_read_tolerances(adapter, value, common))
            else:
                inputs.append(adapter.read(adopted[name], common))
        name = "out"
        return inputs, None if out is None else adapter.write(out)
    except _ARGUMENT_ERRORS as error:
        kind = next(kind for kind in _ARGUMENT_ERRORS if isinstance(error, kind))
        raise kind(f"{function}: {name}: {error}") from None


def _export(
    adapter: Adapter, results: list[Array], status: Array, failures: str | None
) -> tuple[list[Array], Array, str | None]:
    if status is not None:
        status = adapter.export(status)
    return [adapter.export(result) for result in results], status, failures


def _read_tolerances(adapter: Adapter, value: Array, working_dtype: DType) -> _native.Handle:
    array, dtype = adapter.adopt(value)
    if dtype.kind == "c":
        raise TypeError(f"expected real numbers, got {dtype}")
    return adapter.read(array, np.finfo(working_dtype).dtype)


@functools.cache
def _working_dtype(*dtypes: DType) -> DType:
    """Promote as NumPy does. Then integers become float64, and half precision float32."""
    common = np.result_type(*dtypes)
    return np.promote_types(common, np.float32) if common.kind in "fc" else np.dtype(np.float64)
