"""Tangents and gradients of whole calls, by programs that are derived from the call's own."""

import functools
from collections.abc import Sequence
from typing import Any, Final, Protocol, TypeAlias

from matstack._adapters.base import INT32
from matstack._derivatives.algebra import sum_to_shape
from matstack._fusion import namespace
from matstack._fusion.derivatives import Point, reached, unless_failed
from matstack._fusion.library import Library
from matstack._fusion.program import Entry, Program, Scan, program_of
from matstack._fusion.tape import Dialect, Tape
from matstack._fusion.values import new_input
from matstack._types import Array

Positions: TypeAlias = tuple[int, ...]


class Apply(Protocol):
    def __call__(
        self, program: Program, inputs: Sequence[Array], /, summed: Sequence[bool] = ()
    ) -> list[Array]:
        """Run a program differentiably, and never raise for a failed member.

        Of a `summed` output only the sum over the batch is needed, so it may hold partial sums.
        """


# The rules mix indices with numbers of either precision, and never mean to widen those.
RULES_DIALECT: Final = Dialect(has_weak_integers=True, default_float="float32")


def _given(values: Sequence[Any], entries: Sequence[Entry]) -> Positions:
    return tuple(i for i, x in enumerate(values) if x is not None and entries[i].is_inexact)


def _inputs_like(entries: Sequence[Entry], positions: Sequence[int]) -> dict[int, Array]:
    return {i: new_input(entries[i].shape, entries[i].dtype) for i in positions}


def _or_zeros(found: Array | None, entry: Entry) -> Array:
    return namespace.zeros(entry.shape, entry.dtype) if found is None else found


def _groups(program: Program, positions: Sequence[int]) -> tuple[list[int], list[int], list[int]]:
    """Part some inputs into carries, items and constants."""
    carries, end = program.scan.carries, program.scan.carries + program.scan.items
    return (
        [i for i in positions if i < carries],
        [i for i in positions if carries <= i < end],
        [i for i in positions if i >= end],
    )


def _with_carries_reached(program: Program, inputs: Positions) -> Positions:
    """Add the carries that come to depend on these inputs in some round."""
    found = reached(program, inputs)
    carries = [i for i in range(program.scan.carries) if program.outputs[i] in found]
    more = tuple(sorted({*inputs, *carries}))
    return inputs if more == inputs else _with_carries_reached(program, more)


def push_forward(
    apply: Apply,
    library: Library,
    program: Program,
    inputs: Sequence[Array],
    tangents: Sequence[Any],
) -> list[Array]:
    """Give a tangent for each output. Among those of the inputs, None is zeros."""
    moving = _with_carries_reached(program, _given(tangents, program.inputs))
    derived = _tangent_program(program, moving)
    operands: list[Array] = []
    for own, moved in zip(
        _groups(program, range(len(inputs))), _groups(program, moving), strict=True
    ):
        operands += [inputs[i] for i in own]
        for i in moved:
            entry = program.inputs[i]
            zeros = library.zeros(entry.shape, entry.dtype) if tangents[i] is None else None
            operands.append(tangents[i] if zeros is None else zeros)
    carries, found = program.scan.carries, apply(derived, operands)
    rest = iter(found[carries:])
    return [
        next(rest) if i >= carries or i in moving else library.module.zeros_like(found[i])
        for i in range(len(program.outputs))
    ]


@functools.lru_cache(maxsize=256)
def _tangent_program(program: Program, moving: Positions) -> Program:
    own_groups, moved_groups = (
        _groups(program, range(len(program.inputs))),
        _groups(program, moving),
    )
    with Tape(RULES_DIALECT).recording() as tape:
        inputs, tangents = dict[int, Array](), dict[int, Array]()
        for own, moved in zip(own_groups, moved_groups, strict=True):
            inputs |= _inputs_like(program.inputs, own)
            tangents |= _inputs_like(program.inputs, moved)
        point = Point(program, list(inputs.values()), counts=True)
        found = list(
            map(_or_zeros, point.tangents([tangents.get(i) for i in inputs]), program.results)
        )
    carries, items, backwards = program.scan
    outputs = [*point.outputs[:carries], *(found[i] for i in moved_groups[0]), *found[carries:]]
    scan = Scan(carries + len(moved_groups[0]), items + len(moved_groups[1]), backwards)
    positions = [x.position for x in outputs]
    return program_of(program.name, tape.entries, positions, scan, program.origins)


def pull_back(
    apply: Apply,
    library: Library,
    program: Program,
    inputs: Sequence[Array],
    status: Array | None,
    gradients: Sequence[Any],
    wanted: Sequence[bool],
) -> list[Array | None]:
    """Give the gradients of the `wanted` inputs. None is zeros, and a status of no failures.

    Only `inputs` were kept from the forward pass. A scan first runs again to store its carries.
    """
    results: list[Array | None] = [None] * len(inputs)
    given = _given(gradients, program.results)
    asked = _given([need or None for need in wanted], program.inputs)
    if not given or not asked:
        return results
    has_status = status is not None and bool(program.origins)
    derived, given, asked = _gradient_program(program, given, asked, has_status)

    carries = program.scan.carries
    asked_carries, asked_items, asked_constants = _groups(program, asked)
    operands = []
    if program.scan.items:
        for i in asked_carries:
            entry = program.inputs[i]
            zeros = library.zeros(entry.shape, entry.dtype) if gradients[i] is None else None
            operands.append(gradients[i] if zeros is None else zeros)
        for entry in (program.inputs[i] for i in asked_constants):
            operands.append(library.zeros(entry.shape, entry.dtype))
    stored = apply(_storing_carries(program), inputs)[carries:] if carries else []
    of_others = [gradients[i] for i in given if i >= carries]
    operands += [*of_others, *stored, *inputs[carries:], *([status] if has_status else [])]

    order = (*asked_carries, *asked_constants, *asked_items)
    summed = [not program.is_item(i) and not program.batch_of(i, inputs[i].shape) for i in order]
    for i, g in zip(order, apply(derived, operands, summed=summed), strict=True):
        if wanted[i]:
            shape = tuple(inputs[i].shape)
            padded = (*shape[:1], *[1] * (g.ndim - len(shape)), *shape[1:])
            results[i] = sum_to_shape(g, padded if program.is_item(i) else shape).reshape(shape)
    return results


@functools.lru_cache(maxsize=256)
def _storing_carries(program: Program) -> Program:
    """Its stacked outputs are the carries that each round starts from."""
    own = program.unchecked
    outputs = (*own.outputs[: own.scan.carries], *range(own.scan.carries))
    return program_of(own.name, list(own.entries), outputs, own.scan, ())


@functools.lru_cache(maxsize=256)
def _gradient_program(
    program: Program, given: Positions, asked: Positions, has_status: bool
) -> tuple[Program, Positions, Positions]:
    """Also give the outputs and inputs that it deals with, which may be more carries than asked.

    For a scan it runs the other way. It carries the carries' gradients, and sums the constants'.
    """
    carries, items, backwards = program.scan
    moving = _with_carries_reached(program, asked)
    live = {i for i in given if i < carries}
    while more := {
        i
        for i in range(carries)
        if i not in live
        and not reached(program, [i]).isdisjoint(program.outputs[k] for k in {*given, *live})
    }:
        live |= more
    asked = tuple(i for i in moving if i >= carries or i in live)
    asked_carries, asked_items, asked_constants = _groups(program, asked)
    others = [i for i in given if i >= carries]

    with Tape(RULES_DIALECT).recording() as tape:
        of_outputs = _inputs_like(program.results, asked_carries)
        sums = _inputs_like(program.inputs, asked_constants if items else [])
        of_outputs |= _inputs_like(program.results, others)
        inputs = _inputs_like(program.inputs, range(len(program.inputs)))
        status = new_input((), INT32) if has_status else None
        gradients = [of_outputs.get(i) for i in range(len(program.outputs))]
        found = Point(program, list(inputs.values())).gradients(gradients, asked)
        if has_status and of_outputs:
            found = unless_failed(found, status, gradients)
        outputs = [
            sums[i] + x if i in sums else x
            for i in (*asked_carries, *asked_constants, *asked_items)
            for x in [_or_zeros(found[i], program.inputs[i])]
        ]
    scan = Scan(len(asked_carries) + len(sums), len(others) + carries + items, not backwards)
    positions = [x.position for x in outputs]
    derived = program_of(program.name, tape.entries, positions, scan if items else Scan(), ())
    return derived, given, asked
