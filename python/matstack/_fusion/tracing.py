"""Traces a user's function to a program."""

import contextlib
import traceback
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from matstack._fusion import values
from matstack._fusion.program import Program, Scan, program_of
from matstack._fusion.runner import Runner
from matstack._fusion.structure import Fixed, Nest, count_leaves, flatten, unflatten
from matstack._fusion.tape import Tape, describe_line, is_users
from matstack._fusion.traced import Traced
from matstack._types import Array, DType, Shape


class Leaf(NamedTuple):
    """All that a trace depends on of an array or a number."""

    core: Shape
    dtype: DType
    batch_rank: int = 0
    is_weak: bool = False


class Trace(NamedTuple):
    program: Program
    structure: Any
    # For each output, the inputs whose batch axes it has.
    sources: list[frozenset[int]]
    # Further inputs, which the function reached by itself.
    captured: list[Array]
    # NumPy's arrays that became constants.
    constants: list[weakref.ref[Any]]


@contextlib.contextmanager
def _naming_the_line(name: str) -> Iterator[None]:
    """An error that a library raises gets the last line of the user's that led to it."""
    try:
        yield
    except (TypeError, ValueError, IndexError, AttributeError) as error:
        frames = list(traceback.walk_tb(error.__traceback__))
        users = [(frame, number) for frame, number in frames if is_users(frame)]
        if not error.args or not isinstance(error.args[0], str):
            raise
        # Python's own complaints about a stand-in come from the user's frame.
        if not is_users(frames[-1][0]) or Traced.__name__ in error.args[0]:
            line = (
                f", {describe_line(users[-1][0].f_code.co_filename, users[-1][1])}" if users else ""
            )
            error.args = (f"{name}{line}: {error.args[0]}", *error.args[1:])
        raise


def trace(
    function: Callable[..., Any],
    name: str,
    runner: Runner,
    structure: Nest,
    leaves: list[Leaf],
    scans: bool,
) -> Trace:
    """`structure` is of the positional arguments and then the keywords."""
    positional = structure.parts[0].parts
    scan = Scan(count_leaves(positional[0]), count_leaves(positional[1])) if scans else Scan()
    while True:
        tape = Tape(runner.dialect, runner.device)
        tape.type_of = lambda array: runner.adopt(array)[1]
        with tape.recording(), _naming_the_line(name):
            inputs = [values.new_input(*leaf) for leaf in leaves]
            given, named = unflatten(structure, iter(inputs))
            result_structure, outputs = _outputs_of(function(*given, **named))
            if scans:
                _require_carry(structure.parts[0].parts[0], result_structure, inputs, outputs)
            # A carry takes the type and the batch that it has after some rounds.
            settled = [
                _settled(*pair) for pair in zip(leaves[: scan.carries], outputs, strict=False)
            ]
            outputs[: scan.carries] = map(values.cast, outputs, (leaf.dtype for leaf in settled))
        if settled == leaves[: scan.carries]:
            break
        leaves = settled + leaves[scan.carries :]

    sources = [x.sources for x in outputs]
    for _ in range(scan.carries):
        carried = [{i} | sources[i] for i in range(scan.carries)]
        sources = [own.union(*(carried[i] for i in own if i < scan.carries)) for own in sources]
    # A scan by single calls would be a loop in Python, which costs more than any step.
    obstacle = "" if scans else tape.obstacle
    positions = [x.position for x in outputs]
    program = program_of(name, tape.entries, positions, scan, tape.origins, obstacle)
    constants = [weakref.ref(_owner(array)) for array in tape.constants]
    tape.constants.clear()
    return Trace(program, result_structure, sources, [x for x, _ in tape.captured], constants)


def _owner(array: Any) -> Any:
    return array.base if isinstance(array.base, np.ndarray) else array


def _outputs_of(result: Any) -> tuple[Any, list[Array]]:
    leaves: list[Array] = []
    structure = flatten(result, leaves)
    outputs = [values.lift(x) for x in leaves]
    for x in outputs:
        if len(x.core) > values.MATRIX_AXES:
            raise ValueError(f"a result has shape {x.core} in a member, expected at most a matrix")
    return structure, outputs


def _outline(structure: Any) -> Any:
    """Lists and tuples count as the same."""
    if isinstance(structure, Nest):
        return structure.keys, [_outline(part) for part in structure.parts]
    return isinstance(structure, Fixed)


def _require_carry(carry: Any, result: Any, inputs: list[Array], outputs: list[Array]) -> None:
    if not isinstance(result, Nest) or len(result.parts) != 2 or result.keys is not None:
        raise TypeError("the step of a scan must return (carry, output)")
    if _outline(result.parts[0]) != _outline(carry):
        raise TypeError("the step of a scan must return a carry that is nested like the one it got")
    for before, after in zip(inputs[: count_leaves(carry)], outputs, strict=False):
        if before.core != after.core:
            raise ValueError(f"the carry went from shape {before.shape} to {after.shape}")


def _settled(leaf: Leaf, output: Array) -> Leaf:
    if leaf.is_weak:
        return Leaf(leaf.core, values.floating_type(output.type), output.batch_rank)
    dtype = leaf.dtype if output.is_weak else np.promote_types(leaf.dtype, output.type)
    return Leaf(leaf.core, output.tape.held(dtype), max(leaf.batch_rank, output.batch_rank))
