"""Turns each entry of a program into a call of the array library, or of one of matstack's."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from matstack import _dispatch
from matstack._fusion.library import Library
from matstack._fusion.program import Entry, Program
from matstack._specs import SPECS
from matstack._types import Array, Shape

# Takes the values of an entry's arguments, and gives its own.
Operation: TypeAlias = Callable[..., Any]


class Operations:
    """All that depends on the program alone is decided once, here."""

    def __init__(self, library: Library, program: Program, *, raises: bool = False) -> None:
        """If it `raises`, a step whose failure counts is checked, and gives no status."""
        entries, first = program.entries, len(program.inputs)
        last_readers = {read: i for i, entry in enumerate(entries) for read in entry.arguments}
        self._outputs = program.outputs
        self._work = [
            (
                _operation_for(library, entry, [entries[a].shape for a in entry.arguments], raises),
                entry.arguments,
                [a for a in entry.arguments if last_readers[a] == i and a not in program.outputs],
                entry.parameters[2] if entry.op == "step" and not raises else 0,
            )
            for i, entry in enumerate(entries[first:], first)
        ]

    def run(self, inputs: list[Array]) -> tuple[list[Array], list[tuple[int, Array]]]:
        """Give the outputs, and the number and status of each step whose failure counts."""
        values: list[Any] = list(inputs)
        statuses = []
        for operation, arguments, finished, number in self._work:
            values.append(operation(*[values[i] for i in arguments]))
            if number:
                statuses.append((number, values[-1][-1]))
            for i in finished:
                values[i] = None
        return [values[i] for i in self._outputs], statuses


def _operation_for(library: Library, entry: Entry, cores: list[Shape], raises: bool) -> Operation:
    parameters = entry.parameters
    match entry.op:
        case "constant":
            array = entry.constant()
            if array.size == 1:
                return functools.partial(library.full, entry.shape, array.item(), entry.dtype)
            return functools.partial(library.constant, array)
        case "map":
            return library.function(parameters[0])  # type: ignore[no-any-return]
        case "matmul":
            return lambda *factors: _dispatch.run("matmul", factors, {})
        case "step":
            return _step(entry, raises)
        case "result":
            return operator.itemgetter(parameters[0])
        case "cast":
            return functools.partial(library.cast, dtype=entry.dtype)
        case "detach":
            return library.detach
        case "composite":
            return lambda x, *_: x
    return _along_axes(library, entry, cores)


def _step(entry: Entry, raises: bool) -> Operation:
    function, given, number, is_conditional = entry.parameters
    options, end = dict(given), -1 if is_conditional else None
    is_checked = raises and number > 0
    has_status = SPECS[function].can_fail and not is_checked
    check = _dispatch.WITH_STATUS if has_status else is_checked

    def step(*arguments: Array) -> tuple[Array, ...]:
        found = _dispatch.run(function, arguments[:end], options, check=check, fields=_as_tuple)
        return (*found[0], found[1]) if has_status else found

    return step


def _as_tuple(*results: Array) -> tuple[Array, ...]:
    return results


def _along_axes(library: Library, entry: Entry, cores: list[Shape]) -> Operation:
    xp, parameters, rank = library.module, entry.parameters, len(cores[0])

    def with_batch(x: Array, core: Shape) -> Shape:
        return (*x.shape[: x.ndim - rank], *core)

    def take(x: Array) -> Array:
        positions = library.constant(np.array(parameters, np.int32))
        picked = x.reshape(with_batch(x, (math.prod(cores[0]),)))[..., positions]
        return picked.reshape(with_batch(x, entry.shape))

    def concat(*parts: Array) -> Array:
        batch = np.broadcast_shapes(*(with_batch(part, ()) for part in parts))
        spread = [xp.broadcast_to(x, (*batch, *core)) for x, core in zip(parts, cores, strict=True)]
        return xp.concatenate(spread, parameters[0] - rank)

    match entry.op:
        case "reduce":
            reduce, axes = getattr(xp, parameters[0]), tuple(i - rank for i in parameters[1:])
            return lambda x: library.cast(reduce(x, axes), entry.dtype)
        case "reshape":
            return lambda x: x.reshape(with_batch(x, entry.shape))
        case "broadcast":
            return lambda x: xp.broadcast_to(x, with_batch(x, entry.shape))
        case "permute" if parameters == (1, 0):
            return lambda x: x.swapaxes(-1, -2)
        case "permute":
            return lambda x: xp.moveaxis(x, [i - rank for i in parameters], list(range(-rank, 0)))
        case "slice":
            return operator.itemgetter((..., *itertools.starmap(slice, parameters)))
    return take if entry.op == "take" else concat
