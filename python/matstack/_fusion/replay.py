"""Runs a program a step at a time, by the array library and matstack's single calls."""

from collections.abc import Sequence

import numpy as np

from matstack._adapters.base import INT32
from matstack._errors import LinAlgError
from matstack._fusion.library import Library, failed_value
from matstack._fusion.operations import Operations
from matstack._fusion.program import Entry, Program, broadcast_batches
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
    operations = Operations(library, program)

    def spread(x: Array, entry: Entry) -> Array:
        shape = (*batch, *entry.shape)
        return x if tuple(x.shape) == shape else library.module.broadcast_to(x, shape)

    def one_round(state: list[Array], item: list[Array]) -> tuple[list[Array], list[Array]]:
        given = [*state[2:], *item, *inputs[carries + items :]]
        with np.errstate(all="ignore"):
            found, statuses = operations.run(given)
        status, steps = state[:2]
        for number, own in statuses:
            if not is_eager or own.any():
                is_first = (status == 0) & (own != 0)
                status = library.module.where(is_first, own, status)
                steps = library.module.where(is_first, number, steps)
        found = list(map(spread, found, program.results))
        return [status, steps, *found[:carries]], found[carries:]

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


class SingleCalls:
    """A replay for later calls with the same shapes, which hopes that no member fails.

    It costs no more than the undecorated function, as it makes the same checked calls.
    """

    def __init__(self, library: Library, program: Program) -> None:
        self._operations = Operations(library, program, raises=True)
        self._library = library
        self._dtypes = [entry.dtype for entry in program.inputs]

    @staticmethod
    def can_serve(program: Program, shapes: Sequence[Shape]) -> bool:
        """Whether no output needs a copy, and nothing reads a checked step's status."""
        entries = program.entries
        batches = [program.batch_of(*each) for each in enumerate(shapes)]
        whole = broadcast_batches(program.name, batches)
        for entry in entries[len(shapes) :]:
            batches.append(broadcast_batches(program.name, (batches[i] for i in entry.arguments)))
            if entry.op == "result":
                function, _, number, _ = entries[entry.arguments[0]].parameters
                if number and entry.parameters[0] == SPECS[function].result_count:
                    return False
        return all(batches[i] == whole and _is_computed(program, i) for i in program.outputs)

    def run(self, arguments: Sequence[Array]) -> list[Array] | None:
        """Give None if a member fails."""
        inputs = list(map(self._library.as_array, arguments, self._dtypes))
        try:
            with np.errstate(all="ignore"):
                return self._operations.run(inputs)[0]
        except LinAlgError:
            return None


def _source(program: Program, position: int) -> int:
    """Follow a view back to the value whose memory it may share."""
    entry = program.entries[position]
    is_view = entry.op in ("reshape", "permute", "slice", "cast", "detach", "composite")
    return _source(program, entry.arguments[0]) if is_view else position


def _is_computed(program: Program, position: int) -> bool:
    """Whether an output shares no memory with an input, a constant or another output."""
    source = _source(program, position)
    sharers = [_source(program, each) for each in program.outputs].count(source)
    entry = program.entries[source]
    is_lazy = entry.op == "map" and entry.parameters[0] in ("real", "imag", "conj")
    is_made = entry.op in ("map", "reduce", "matmul", "result", "take", "concat") and not is_lazy
    return is_made and sharers == 1


def _is_new(program: Program, position: int, output: Array) -> bool:
    strides = output.stride() if hasattr(output, "stride") else getattr(output, "strides", ())
    has_rounds = not program.scan.items or position not in program.outputs[: program.scan.carries]
    return has_rounds and 0 not in strides and _is_computed(program, position)
