"""Later calls of a fused function, on arguments like those of one that needed nothing special."""

import abc
from collections.abc import Callable
from typing import Any, Final

import numpy as np

from matstack import _native
from matstack._arguments import REPORT_FAILURES, REPORT_NOTHING, REPORT_STATUS
from matstack._fusion.replay import SingleCalls
from matstack._fusion.runner import EagerRunner, Runner, pass_for
from matstack._fusion.structure import LEAF, NUMBERS, Nest, unflatten
from matstack._fusion.tracing import Trace
from matstack._types import Array

_NUMBERS: Final = frozenset(NUMBERS)


class Shortcut(abc.ABC):
    def __init__(self, runner: Runner, trace: Trace) -> None:
        structure = trace.structure
        self._assemble: Callable[[list[Array]], Any] = lambda xs: unflatten(structure, iter(xs))
        if structure is LEAF:
            self._assemble = list.pop
        elif isinstance(structure, Nest) and structure.kind is tuple and not any(structure.parts):
            self._assemble = tuple
        self._watcher_of: Callable[[Any], int] | None = None
        if runner.dialect.library == "torch":
            from matstack._tracing.torch_watchers import watcher_of

            self._watcher_of = watcher_of

    @abc.abstractmethod
    def take(self, arguments: tuple[Any, ...], report: int) -> tuple[Any] | None:
        """Give None for other arguments, or a call that needs more, as a failure does."""


class _OnePass(Shortcut):
    def __init__(
        self, runner: Runner, trace: Trace, arguments: tuple[Any, ...], compiled: _native.Compiled
    ) -> None:
        super().__init__(runner, trace)
        self._run = compiled.run_if_plain
        self._signature = _native.Signature(arguments)
        self._can_fail = bool(trace.program.origins)

    def take(self, arguments: tuple[Any, ...], report: int) -> tuple[Any] | None:
        if self._watcher_of is not None and self._watcher_of(arguments):
            return None
        wanted = report if self._can_fail or report == REPORT_STATUS else REPORT_NOTHING
        try:
            outcome = self._run(arguments, wanted, self._signature)
        except _native.Unavailable:
            return None
        if outcome is None or outcome[2]:
            return None
        result = self._assemble(outcome[0])
        return ((result, outcome[1]) if report == REPORT_STATUS else result,)


class _StepByStep(Shortcut):
    def __init__(self, runner: Runner, trace: Trace, arguments: tuple[Any, ...]) -> None:
        super().__init__(runner, trace)
        self._calls = SingleCalls(runner.library, trace.program)
        self._key = exact_key(arguments)
        # A call that expects failures would pay for two runs.
        self._reports = (REPORT_FAILURES, *[REPORT_NOTHING] * (not trace.program.origins))

    def take(self, arguments: tuple[Any, ...], report: int) -> tuple[Any] | None:
        if report not in self._reports or exact_key(arguments) != self._key:
            return None
        if self._watcher_of is not None and self._watcher_of(arguments):
            return None
        outputs = self._calls.run(arguments)
        return None if outputs is None else (self._assemble(outputs),)


def shortcut_for(runner: Runner, trace: Trace, arguments: tuple[Any, ...]) -> Shortcut | None:
    """`runner` has just served these arguments, and every output had the whole batch."""
    program = trace.program
    kinds = {type(x) for x in arguments} - _NUMBERS
    is_torch = runner.dialect.library == "torch"
    is_plain = (
        all(hasattr(kind, "is_cuda") for kind in kinds) if is_torch else kinds == {np.ndarray}
    )
    # A pass takes only its own types, so a trace for any others must not answer for it.
    pairs = zip(arguments, program.inputs, strict=False)
    entries = [*(entry for x, entry in pairs if type(x) in kinds), *program.results]
    is_native = all(entry.dtype == program.native_dtype(entry) for entry in entries)
    if not (isinstance(runner, EagerRunner) and is_plain and is_native) or trace.captured:
        return None
    if compiled := pass_for(program, runner.on_gpu):
        return _OnePass(runner, trace, arguments, compiled)
    can_serve = SingleCalls.can_serve(program, [getattr(x, "shape", ()) for x in arguments])
    return _StepByStep(runner, trace, arguments) if can_serve else None


def exact_key(arguments: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """Give None unless all the arguments are numbers, or arrays that a shortcut might take."""
    try:
        key = tuple(
            [
                type(x) if type(x) in _NUMBERS else (type(x), x.shape, x.dtype, x.device)
                for x in arguments
            ]
        )
        hash(key)
    except (AttributeError, TypeError):
        return None
    return key
