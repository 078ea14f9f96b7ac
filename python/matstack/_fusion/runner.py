"""Runs a program on one library's arrays: as a pass if it can, and else a step at a time."""

import abc
import functools
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from matstack import _native
from matstack._adapters.base import Adapter
from matstack._arguments import REPORT_FAILURES, REPORT_NOTHING
from matstack._errors import LinAlgError
from matstack._fusion.library import Library
from matstack._fusion.lowering import lower
from matstack._fusion.program import REPORT_STEPS, Program
from matstack._fusion.replay import replay
from matstack._fusion.tape import Dialect
from matstack._types import Array, DType

# The outputs, and the status or None.
Outcome = tuple[list[Array], Array]


class Runner(abc.ABC):
    """Serves one call."""

    library: Library
    dialect = Dialect()
    device: object = "cpu"
    on_gpu = False

    @abc.abstractmethod
    def adopt(self, value: object) -> tuple[Array, DType]:
        """Accept an argument as this library's array, and give its type."""

    @abc.abstractmethod
    def run(self, program: Program, inputs: Sequence[Array], report: int) -> Outcome:
        """An input may be a Python number. Every output has the whole batch."""

    def export(self, result: Array) -> Array:
        return result


@functools.lru_cache(maxsize=1024)
def engine_for(program: Program, on_gpu: bool) -> tuple[str, str]:
    """Describe what runs a program as one pass, or else give the obstacle to that."""
    lowered = lower(program)
    if lowered.compiled is None:
        return "", lowered.obstacle
    try:
        return lowered.compiled.engine(on_gpu)
    except _native.Unavailable as error:
        warn_once(str(error))
        return "", str(error)


def pass_for(program: Program, on_gpu: bool) -> _native.Compiled | None:
    return None if engine_for(program, on_gpu)[1] else lower(program).compiled


@functools.cache
def warn_once(reason: str) -> None:
    warnings.warn(f"matstack runs this a step at a time: {reason}", RuntimeWarning, stacklevel=2)


def raise_failure(program: Program, status: Array, steps: Array, exported: Array) -> NoReturn:
    """`exported` is the status as the user is to get it."""
    status, steps = (np.array(x.tolist(), np.int32) for x in (status, steps))
    function, line, cause = program.origins[steps[steps != 0][0] - 1]
    message = _native.describe_failures(function, cause, _native.borrow_ndarray(status))
    raise LinAlgError(f"{program.name}, {line}: {message}", exported)


def run_by_steps(
    runner: Runner, program: Program, inputs: Sequence[Array], report: int, has_values: bool = True
) -> Outcome:
    """Python may read the statuses only of a call that `has_values`."""
    is_checked = has_values and report == REPORT_FAILURES
    may_look = is_checked or (has_values and not runner.on_gpu)
    outputs, status, steps = replay(runner.library, program, inputs, may_look)
    if is_checked and program.origins and status.any():
        raise_failure(program, status, steps, runner.export(status))
    return outputs, status


class EagerRunner(Runner):
    """For arrays whose memory an adapter can reach."""

    def __init__(
        self, adapter: Adapter, library: Library, dialect: Dialect, device: object
    ) -> None:
        self._adapter = adapter
        self.library = library
        self.dialect = dialect
        self.device = device
        self.on_gpu = adapter.stream is not None

    def adopt(self, value: object) -> tuple[Array, DType]:
        return self._adapter.adopt(value)

    def export(self, result: Array) -> Array:
        return self._adapter.export(result)

    def run(self, program: Program, inputs: Sequence[Array], report: int) -> Outcome:
        if (found := self.run_pass(program, inputs, report)) is None:
            return run_by_steps(self, program, inputs, report)
        return self.library.from_native(program, found[0]), found[1]

    def run_pass(
        self, program: Program, inputs: Sequence[Array], report: int, summed: Sequence[bool] = ()
    ) -> Outcome | None:
        """Give the outputs in the pass's own types, or None if there can be no pass."""
        if (compiled := pass_for(program, self.on_gpu)) is None:
            return None
        adapter = self._adapter
        handles: list[Any] = [
            adapter.read(x, program.native_dtype(entry)) if hasattr(x, "shape") else x
            for x, entry in zip(inputs, program.inputs, strict=True)
        ]
        if report == REPORT_FAILURES and not program.origins:
            report = REPORT_NOTHING
        try:
            outputs, status, failures = compiled.run(handles, report, adapter, summed)
        except _native.Unavailable as error:
            warn_once(str(error))
            return None
        if failures:
            # Inputs never change, so a second run can find the line, and success pays nothing.
            steps = compiled.run(handles, REPORT_STEPS, adapter, ())[1]
            raise_failure(program, status, steps, self.export(status))
        return outputs, status
