"""A fused function: from a call's arguments to a program, and from its outputs to the results."""

import functools
import inspect
import math
import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, NamedTuple

import numpy as np

from matstack import _config, _dynamo
from matstack._adapters import adapter_for, is_from
from matstack._adapters.numpy import PLAIN_VALUES
from matstack._arguments import REPORT_FAILURES, REPORT_NOTHING, REPORT_STATUS
from matstack._fusion.library import library_of
from matstack._fusion.program import Program, broadcast_batches
from matstack._fusion.registry import BY_TOKEN
from matstack._fusion.runner import EagerRunner, Runner, engine_for
from matstack._fusion.shortcuts import Shortcut, exact_key, shortcut_for
from matstack._fusion.structure import (
    Nest,
    count_leaves,
    flatten,
    is_number,
    rank_of_each,
    unflatten,
)
from matstack._fusion.surroundings import Surroundings
from matstack._fusion.tape import Dialect
from matstack._fusion.traced import Traced
from matstack._fusion.tracing import Leaf, Trace, trace
from matstack._fusion.values import MATRIX_AXES
from matstack._types import Array
from matstack._versions import require_supported

_MOST_REMEMBERED: Final = 256


class _Call(NamedTuple):
    runner: Runner
    trace: Trace
    inputs: list[Array]


class Fused:
    """A function that `fuse` has made."""

    def __init__(self, function: Callable[..., Any], ranks: Any) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._ranks = ranks
        self._name = _name_of(function)
        self._takes_check = "check" in _parameters_of(function)
        self._traces: dict[Any, Trace] = {}
        self._shortcuts: dict[Any, Shortcut] = {}
        self._latest: Shortcut | None = None
        self._surroundings = Surroundings(None)
        self._token = uuid.uuid4().hex
        BY_TOKEN[self._token] = self

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        is_global = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_global else (Fused, (self._function, self._ranks))

    def __repr__(self) -> str:
        return f"<fused function {self._name}>"

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """A method is fused for each object, which its traces depend on."""
        if instance is None:
            return self
        key = f"_fused_{self._token}"
        bound = vars(instance).get(key)
        if bound is None or bound._function.args[0] is not instance:
            bound = vars(instance)[key] = Fused(
                functools.partial(self._function, instance), self._ranks
            )
        return bound

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Give the function's results, or raise `LinAlgError` if a member fails.

        With `check=False`, a failed member's results are NaN instead. If the function has a
        parameter of that name, it gets the value.
        """
        is_checked = self._takes_check or keywords.pop("check", True)
        return self._call(arguments, keywords, REPORT_FAILURES if is_checked else REPORT_NOTHING)

    def with_status(self, *arguments: Any, **keywords: Any) -> tuple[Any, Array]:
        """Give `(results, status)`, and never raise for a member's values."""
        return self._call(arguments, keywords, REPORT_STATUS)  # type: ignore[no-any-return]

    def explain(self, *arguments: Any, **keywords: Any) -> str:
        """Describe what a call would do: its passes, its engine and the bytes that it moves.

        The text is for people, and its wording may change.
        """
        runner, found, inputs = self._prepare(arguments, keywords, scans=False)
        return _explanation(found.program, inputs, runner.on_gpu)

    def _call(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any], report: int, scans: bool = False
    ) -> Any:
        if _dynamo.is_compiling():
            from matstack._fusion.torch_compile import serve

            return serve(self._token, arguments, keywords, report, scans)
        if _config.may_be_loader_worker:
            _config.follow_loader_worker()
        if not self._surroundings.is_empty and self._surroundings.have_changed():
            self._traces, self._shortcuts, self._surroundings = {}, {}, Surroundings(None)
            self._latest = None
        key = None
        if not keywords and not scans:
            if (latest := self._latest) and (found := latest.take(arguments, report)):
                return found[0]
            shortcut = self._shortcuts.get(key := exact_key(arguments))
            if shortcut and shortcut is not latest and (found := shortcut.take(arguments, report)):
                self._latest = shortcut
                return found[0]
        if not scans and any(isinstance(x, Traced) for x in _leaves_of((arguments, keywords))):
            if report != REPORT_FAILURES:
                raise TypeError("a fused function within another cannot have a status of its own")
            return self._function(*arguments, **keywords)

        call = self._prepare(arguments, keywords, scans)
        uneven = _with_own_batches(call)
        outputs, status = call.runner.run(call.trace.program, call.inputs, report)
        if key and not uneven and (shortcut := shortcut_for(call.runner, call.trace, arguments)):
            self._shortcuts = _with_entry(self._shortcuts, key, shortcut)
        exported = (call.runner.export(uneven.get(i, x)) for i, x in enumerate(outputs))
        result = unflatten(call.trace.structure, exported)
        return (result, call.runner.export(status)) if report == REPORT_STATUS else result

    def _prepare(
        self, arguments: tuple[Any, ...], keywords: Mapping[str, Any], scans: bool
    ) -> _Call:
        inputs: list[Array] = []
        structure = flatten((arguments, dict(keywords)), inputs)
        if any(isinstance(x, Traced) for x in inputs):
            raise TypeError("a scan cannot be within a fused function")
        runner = _runner_for(inputs)
        try:
            leaves = self._adopt(runner, structure, inputs, scans)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{self._name}: {error}") from None

        key: Any = (structure, tuple(leaves), runner.dialect, scans)
        try:
            found = self._traces.get(key)
        except TypeError:
            key = found = None  # An argument that cannot be hashed may have changed.
        if found is None:
            found = trace(self._function, self._name, runner, structure, leaves, scans)
            # What was done to a captured array before the trace saw it is unknown.
            if key is not None and not found.captured:
                self._traces = _with_entry(self._traces, key, found)
                arrays = [ref() for each in self._traces.values() for ref in each.constants]
                self._surroundings = Surroundings(self._function, arrays)
        return _Call(runner, found, inputs + [runner.adopt(x)[0] for x in found.captured])

    def _adopt(
        self, runner: Runner, structure: Nest, inputs: list[Array], scans: bool
    ) -> list[Leaf]:
        """Make the inputs the runner's own arrays, and describe them."""
        positional, named = structure.parts
        ranks = rank_of_each(positional, MATRIX_AXES if self._ranks is None else self._ranks)
        ranks += [MATRIX_AXES] * count_leaves(named)
        carries, items = map(count_leaves, positional.parts[:2]) if scans else (0, 0)
        leaves: list[Any] = []
        for i, value in enumerate(inputs):
            is_item = carries <= i < carries + items
            if is_number(value) and not is_item:
                leaves.append(None)
                continue
            inputs[i], dtype = runner.adopt(value)
            shape = tuple(inputs[i].shape)
            if is_item and (not shape or shape[0] != inputs[carries].shape[0]):
                raise ValueError(f"a sequence has shape {shape}, expected one first axis for all")
            axes = len(shape) - is_item
            core = tuple(map(int, shape[len(shape) - min(ranks[i], axes) :]))
            leaves.append(Leaf(core, dtype, axes - len(core)))
        if scans and not items:
            raise ValueError("the sequence holds no array")

        inexact = [leaf.dtype for leaf in leaves if leaf and leaf.dtype.kind in "fc"]
        common = np.result_type(np.float32, *inexact or [runner.dialect.default_float])
        real = np.finfo(common).dtype
        return [
            leaf
            or Leaf((), np.result_type(real, 0j if isinstance(x, complex) else 0), is_weak=True)
            for leaf, x in zip(leaves, inputs, strict=True)
        ]


def _name_of(function: Any) -> str:
    if isinstance(function, functools.partial):
        return _name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


def _parameters_of(function: Callable[..., Any]) -> Sequence[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:
        return []


def _leaves_of(nested: Any) -> list[Any]:
    leaves: list[Any] = []
    flatten(nested, leaves)
    return leaves


def _with_entry(cache: dict[Any, Any], key: Any, value: Any) -> dict[Any, Any]:
    """A cache is replaced and never changed, so that threads need no lock."""
    return {**(cache if len(cache) < _MOST_REMEMBERED else {}), key: value}


def _runner_for(inputs: Sequence[Array]) -> Runner:
    arrays = [x for x in inputs if not isinstance(x, (np.ndarray, *PLAIN_VALUES))]
    kind = type(arrays[0]) if arrays else np.ndarray
    if is_from(kind, "torch", "Tensor"):
        from matstack._fusion.torch import runner_for

        return runner_for(arrays)
    if is_from(kind, "jax", "Array") or is_from(kind, "jax.core", "Tracer"):
        require_supported(sys.modules["jax"])
        from matstack._fusion.jax import JaxRunner

        return JaxRunner(arrays)
    if is_from(kind, "dask.array", "Array"):
        from matstack._fusion.dask import DaskRunner

        return DaskRunner(_runner_for)
    adapter = adapter_for(arrays)
    module = np if adapter.stream is None else sys.modules["cupy"]
    device = getattr(arrays[0], "device", "cpu") if arrays else "cpu"
    return EagerRunner(adapter, library_of(module), Dialect(), device)


def _with_own_batches(call: _Call) -> dict[int, Array]:
    """Compute the outputs that have less than the whole batch, as they would if unfused."""
    runner, found, inputs = call
    program = found.program
    shapes = [getattr(x, "shape", ()) for x in inputs]
    batches = [program.batch_of(i, shape) for i, shape in enumerate(shapes)]
    whole = broadcast_batches(program.name, batches)
    results: dict[int, Array] = {}
    for sources in set(found.sources):
        if broadcast_batches(program.name, (batches[i] for i in sources)) == whole:
            continue
        own = list(inputs)
        for i, entry in enumerate(program.inputs):
            if batches[i] and i not in sources:
                rounds = shapes[i][: int(program.is_item(i))]
                own[i] = runner.library.zeros((*rounds, *entry.shape), entry.dtype)
        outputs, _ = runner.run(program.unchecked, own, REPORT_NOTHING)
        results |= {i: x for i, x in enumerate(outputs) if found.sources[i] == sources}
    return results


def _explanation(program: Program, inputs: Sequence[Array], on_gpu: bool) -> str:
    shapes = [tuple(getattr(x, "shape", ())) for x in inputs]
    batch, output_shapes = program.shapes(shapes)
    engine, obstacle = engine_for(program, on_gpu)
    work = [e for e in program.entries if e.op in ("map", "reduce", "matmul", "step")]
    steps = [
        e.parameters[0] if e.op == "step" else "matmul" for e in work if e.op in ("step", "matmul")
    ]

    def size(entries: Sequence[Any], whole_shapes: Sequence[Any]) -> int:
        pairs = zip(entries, whole_shapes, strict=True)
        return sum(math.prod(shape) * program.native_dtype(e).itemsize for e, shape in pairs)

    moved = (
        f"{size(program.inputs, shapes):,} bytes read and "
        f"{size(program.results, output_shapes):,} written"
    )
    lines = [
        f"{program.name}: {math.prod(batch):,} members, in {program.precision}",
        f"passes: {len(work)}, since {obstacle}" if obstacle else "passes: 1",
        f"engine: {'single calls' if obstacle else engine}",
        f"steps: {', '.join([*steps, f'{len(work) - len(steps)} elementwise or reducing'])}",
        f"moved: {moved}" + (", and each step's own results" if obstacle else ""),
    ]
    return "\n".join(lines)
