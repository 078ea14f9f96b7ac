"""Runs a program a step at a time, by the array library and matstack's single calls."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from matstack import _dispatch
from matstack._adapters.base import INT32
from matstack._fusion.library import Library, failed_value
from matstack._fusion.program import Entry, Program
from matstack._specs import SPECS
from matstack._types import Array, Shape


def replay(
    library: Library, program: Program, inputs: Sequence[Array], is_eager: bool
) -> tuple[list[Array], Array, Array]:
    """Give the outputs, and for each member its status and the number of its failed step.

    If the call `is_eager`, Python may look at the statuses, and spare the work of blanking.
    """
    inputs = [library.as_array(x, e.dtype) for x, e in zip(inputs, program.inputs, strict=True)]
    batch, shapes = program.shapes([x.shape for x in inputs])
    carries, items, backwards = program.scan
    failure = [library.full(batch, 0, INT32) for _ in range(2)]

    def spread(x: Array, entry: Entry) -> Array:
        shape = (*batch, *entry.shape)
        return x if tuple(x.shape) == shape else library.module.broadcast_to(x, shape)

    def one_round(state: list[Array], item: list[Array]) -> tuple[list[Array], list[Array]]:
        given = [*state[2:], *item, *inputs[carries + items :]]
        with np.errstate(all="ignore"):
            found, failure = _Replay(library, program).run(given, state[:2])
        found = list(map(spread, found, program.results))
        return failure + found[:carries], found[carries:]

    state = failure + list(map(spread, inputs[:carries], program.inputs))
    if not items:
        state, outputs = one_round(state, [])
    elif inputs[carries].shape[0] == 0:
        empty = zip(shapes[carries:], program.results[carries:], strict=True)
        outputs = [library.full(shape, 0, entry.dtype) for shape, entry in empty]
    else:
        state, outputs = library.loop(
            one_round, state, inputs[carries : carries + items], backwards
        )
    status, steps, outputs = state[0], state[1], state[2:] + outputs

    may_have_failed = bool(program.origins) and (not is_eager or bool(status.any()))
    for i, entry in enumerate(program.results):
        # A view might be of an input, or have no memory for each member.
        if may_have_failed or not _is_new(program, program.outputs[i], outputs[i]):
            failed = (status != 0)[(..., *[None] * len(entry.shape))]
            blank = library.full((), failed_value(entry), entry.dtype)
            outputs[i] = library.module.where(failed, blank, outputs[i])
    return outputs, status, steps


def _is_new(program: Program, position: int, output: Array) -> bool:
    strides = output.stride() if hasattr(output, "stride") else getattr(output, "strides", ())
    entry = program.entries[position]
    is_view = entry.op == "map" and entry.parameters[0] in ("real", "imag", "conj")
    is_computed = (
        entry.op in ("map", "reduce", "matmul", "result", "take", "concat") and not is_view
    )
    has_rounds = not program.scan.items or position not in program.outputs[: program.scan.carries]
    return is_computed and has_rounds and 0 not in strides and program.outputs.count(position) == 1


@functools.lru_cache(maxsize=1024)
def _last_readers(program: Program) -> dict[int, int]:
    last = {read: i for i, entry in enumerate(program.entries) for read in entry.arguments}
    return {read: i for read, i in last.items() if read not in program.outputs}


class _Replay:
    def __init__(self, library: Library, program: Program) -> None:
        self._library = library
        self._xp = library.module
        self._program = program

    def run(self, inputs: list[Array], failure: list[Array]) -> tuple[list[Array], list[Array]]:
        values: list[Any] = list(inputs)
        last_readers, (status, steps) = _last_readers(self._program), failure
        for i, entry in enumerate(self._program.entries[len(inputs) :], len(inputs)):
            values.append(self._evaluate(entry, [values[read] for read in entry.arguments]))
            if entry.op == "step" and (number := entry.parameters[2]):
                is_first = (status == 0) & (values[i][-1] != 0)
                status = self._xp.where(is_first, values[i][-1], status)
                steps = self._xp.where(is_first, number, steps)
            for read in entry.arguments:
                if last_readers.get(read) == i:
                    values[read] = None
        return [values[i] for i in self._program.outputs], [status, steps]

    def _evaluate(self, entry: Entry, arguments: list[Any]) -> Any:
        library, parameters = self._library, entry.parameters
        match entry.op:
            case "constant":
                array = entry.constant()
                if array.size == 1:
                    return library.full(entry.shape, array.item(), entry.dtype)
                return library.constant(array)
            case "map":
                return library.function(parameters[0])(*arguments)
            case "matmul":
                return _dispatch.run("matmul", tuple(arguments), {})
            case "step":
                return self._step(entry, arguments)
            case "result":
                return arguments[0][parameters[0]]
            case "cast":
                return library.cast(arguments[0], entry.dtype)
            case "detach":
                return library.detach(arguments[0])
            case "composite":
                return arguments[0]
        return self._along_axes(entry, arguments)

    def _along_axes(self, entry: Entry, arguments: list[Array]) -> Array:
        xp, x, parameters = self._xp, arguments[0], entry.parameters
        cores = [self._program.entries[i].shape for i in entry.arguments]
        rank = len(cores[0])
        batch: Shape = tuple(x.shape[: x.ndim - rank])
        match entry.op:
            case "reduce":
                found = getattr(xp, parameters[0])(x, tuple(axis - rank for axis in parameters[1:]))
                return self._library.cast(found, entry.dtype)
            case "reshape":
                return x.reshape((*batch, *entry.shape))
            case "broadcast":
                return xp.broadcast_to(x, (*batch, *entry.shape))
            case "permute":
                return xp.moveaxis(x, [axis - rank for axis in parameters], list(range(-rank, 0)))
            case "slice":
                return x[..., *itertools.starmap(slice, parameters)]
            case "take":
                positions = self._library.constant(np.array(parameters, np.int32))
                picked = x.reshape((*batch, math.prod(cores[0])))[..., positions]
                return picked.reshape((*batch, *entry.shape))
        batch = tuple(np.broadcast_shapes(*(part.shape[: part.ndim - rank] for part in arguments)))
        parts = [xp.broadcast_to(p, (*batch, *c)) for p, c in zip(arguments, cores, strict=True)]
        return xp.concatenate(parts, parameters[0] - rank)

    def _step(self, entry: Entry, arguments: list[Array]) -> tuple[Array, ...]:
        function, options, _, is_conditional = entry.parameters
        can_fail = SPECS[function].can_fail
        found = _dispatch.run(
            function,
            tuple(arguments[:-1] if is_conditional else arguments),
            dict(options),
            check=can_fail and _dispatch.WITH_STATUS,
            fields=lambda *results: results,
        )
        return (*found[0], found[1]) if can_fail else tuple(found)
