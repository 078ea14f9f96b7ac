"""The one way from a public function to the native module."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, Final

from matstack import _config, _dynamo, _native, _tracing
from matstack._adapters import adapter_for
from matstack._adapters.base import Adapter
from matstack._adapters.complex_as_reals import STORAGES
from matstack._adapters.xarray import is_labelled, run_labelled
from matstack._arguments import REPORT_FAILURES, REPORT_NOTHING, REPORT_STATUS, read_arguments
from matstack._errors import LinAlgError
from matstack._ragged.calls import run_if_ragged
from matstack._shutdown import stop_daemon_threads_at_exit
from matstack._types import Array

# Given as `check`, asks for (result, status).
WITH_STATUS: Final = object()

stop_daemon_threads_at_exit()


def run(
    function: str,
    arrays: tuple[Array, ...],
    options: Mapping[str, object],
    *,
    out: Array = None,
    check: object = False,
    fields: Callable[..., Any] | None = None,
    storage: str | None = None,
    adapter: Adapter | None = None,
) -> Any:
    """Run an operation on its arrays, in the order of its description.

    `fields` is the named tuple for several results, and `storage` a key of STORAGES. A call with an
    `adapter` of its own is never traced or differentiated.
    """
    report = REPORT_FAILURES if check else REPORT_NOTHING
    if check is WITH_STATUS:
        report = REPORT_STATUS

    outcome = None
    if adapter is None:
        if _dynamo.is_compiling():
            outcome = _tracing.run_if_compiled(function, arrays, options, report, out, storage)
        else:
            if _config.may_be_loader_worker:
                _config.follow_loader_worker()
            if storage is None:
                shortcut = _tracing.SHORTCUTS[type(arrays[0])]
                outcome = shortcut(function, arrays, options, report, out)
                if outcome is None and "xarray" in sys.modules and any(map(is_labelled, arrays)):
                    has_status = report == REPORT_STATUS
                    outcome = run_labelled(run, function, arrays, options, out, check, has_status)
                if outcome is None:
                    outcome = run_if_ragged(function, arrays, options, report, out, _run_stacks)
        if outcome is None:
            outcome = _tracing.run_if_traced(function, arrays, options, report, out, storage)
    if outcome is None:
        adapter = adapter or (STORAGES[storage] if storage else adapter_for)(arrays)
        inputs, destination = read_arguments(function, adapter, arrays, out)
        outcome = _export(
            adapter, *_native.run(function, inputs, options, report, destination, adapter)
        )

    results, status, failures = outcome
    if failures:
        raise LinAlgError(failures, status)
    result = fields(*results) if fields else results[0]
    return (result, status) if report == REPORT_STATUS else result


def _run_stacks(
    function: str, stacks: tuple[Array, ...], options: Mapping[str, object], wants_status: bool
) -> tuple[tuple[Array, ...], Array]:
    check = WITH_STATUS if wants_status else False
    outcome = run(function, stacks, options, check=check, fields=lambda *results: results)
    return outcome if wants_status else (outcome, None)


def _export(
    adapter: Adapter, results: list[Array], status: Array, failures: str | None
) -> tuple[list[Array], Array, str | None]:
    if status is not None:
        status = adapter.export(status)
    return [adapter.export(result) for result in results], status, failures
