"""Traced values without their operators: how they are made, typed and moved about."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, ClassVar, Final, NoReturn

import numpy as np

from matstack._adapters.base import type_name
from matstack._adapters.numpy import PLAIN_VALUES, to_ndarray
from matstack._fusion.program import Entry
from matstack._fusion.tape import Tape, current_tape
from matstack._types import DType, Shape

NUMBERS: Final = (bool, int, float, complex)
BOOL: Final[DType] = np.dtype(bool)
# NumPy's arrays with more axes than a matrix have a batch, and so cannot be constants.
MATRIX_AXES: Final = 2


def refuse_batch(what: str) -> NoReturn:
    raise ValueError(
        f"{what} touches a batch axis, but members are independent. If an argument is a vector or "
        "a scalar for each member, declare that by ranks="
    )


class BatchExtent:
    """Stands in a shape for an extent that a trace must not depend on."""

    def __init__(self, sources: frozenset[int]) -> None:
        self.sources = sources

    def __repr__(self) -> str:
        return "batch"

    def _refuse(self, *_: object) -> NoReturn:
        refuse_batch("using this extent")

    __index__ = __int__ = __float__ = __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = _refuse

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BatchExtent) or self._refuse()

    __hash__ = None  # type: ignore[assignment]


class Value:
    """One member's array. `sources` are the inputs whose batch axes it has.

    A weak value comes from Python numbers alone, and takes the precision of what it meets.
    """

    # The subclass that has the operators.
    concrete: ClassVar[type["Value"]]

    def __init__(self, tape: Tape, position: int, sources: frozenset[int], is_weak: bool) -> None:
        self.tape = tape
        self.position = position
        self.sources = sources
        self.is_weak = is_weak
        self.entry = tape.entries[position]
        self.core = self.entry.shape
        self.type = self.entry.dtype
        self.batch_rank = max((tape.batch_ranks[i] for i in sources), default=0)

    @property
    def ndim(self) -> int:
        return self.batch_rank + len(self.core)

    @property
    def shape(self) -> tuple[Any, ...]:
        return (BatchExtent(self.sources),) * self.batch_rank + self.core

    @property
    def is_constant(self) -> bool:
        return self.entry.op == "constant"

    def core_axis(self, axis: int, added: int = 0) -> int:
        """Count an axis from the batch's end. `added` axes are about to be inserted."""
        axis, ndim = operator.index(axis), self.ndim + added
        if not -ndim <= axis < ndim:
            raise ValueError(f"axis {axis} is out of range for shape {self.shape}")
        if axis % ndim < self.batch_rank:
            refuse_batch(f"axis {axis} of shape {self.shape}")
        return axis % ndim - self.batch_rank

    def core_axes(self, axes: int | Sequence[int] | None) -> tuple[int, ...]:
        if axes is None:
            axes = range(self.ndim)
        found = [self.core_axis(a) for a in (axes if isinstance(axes, Sequence) else [axes])]
        if len(set(found)) < len(found):
            raise ValueError(f"an axis is repeated in {axes}")
        return tuple(found)


def record(
    op: str, arguments: Sequence[Value], parameters: Sequence[Any], shape: Shape, dtype: DType
) -> Any:
    tape = current_tape()
    positions = tuple(x.position for x in arguments)
    position = tape.add(Entry(op, positions, tuple(parameters), tuple(shape), dtype.name))
    sources = frozenset().union(*(x.sources for x in arguments))
    is_weak = bool(arguments) and all(x.is_weak for x in arguments)
    return Value.concrete(tape, position, sources, is_weak)


def like(x: Value, sources: frozenset[int], is_weak: bool = False) -> Any:
    return Value.concrete(x.tape, x.position, sources, is_weak)


def new_input(core: Shape, dtype: DType, batch_rank: int = 0, is_weak: bool = False) -> Any:
    tape = current_tape()
    position = len(tape.batch_ranks)
    tape.batch_ranks.append(batch_rank)
    value = record("input", (), (position,), core, tape.held(dtype))
    return like(value, frozenset([position] if batch_rank else []), is_weak)


def constant(array: Any, sources: frozenset[int] = frozenset()) -> Any:
    array = np.asarray(array)
    array = array.astype(current_tape().held(array.dtype))
    return like(record("constant", (), (array.tobytes().hex(),), array.shape, array.dtype), sources)


def lift(value: Any) -> Any:
    """Give a traced value for anything that may take part in an operation."""
    tape = current_tape()
    if isinstance(value, Value):
        if value.tape is not tape:
            raise TypeError("a traced value was used outside its own fused function")
        return value
    if isinstance(value, BatchExtent):
        refuse_batch("using this extent")
    if isinstance(value, (list, tuple)) and _holds_values(value):
        raise TypeError("expected an array, got a list of traced values. Use stack")
    if isinstance(value, (np.ndarray, *PLAIN_VALUES)):
        array = to_ndarray(value)
        if array.ndim <= MATRIX_AXES:
            if isinstance(value, np.ndarray):
                tape.constants.append(value)
            return like(constant(array), frozenset(), type(value) in NUMBERS)
        value = array
    if not hasattr(value, "shape"):
        raise TypeError(f"expected an array or a number, got {type_name(value)}")
    for array, traced in tape.captured:
        if array is value:
            return traced
    core = tuple(map(int, value.shape[-MATRIX_AXES:]))
    traced = new_input(core, tape.type_of(value), len(value.shape) - len(core))
    tape.captured.append((value, traced))
    return traced


def _holds_values(nested: Sequence[Any]) -> bool:
    return any(
        _holds_values(x) if isinstance(x, (list, tuple)) else isinstance(x, Value) for x in nested
    )


def common_type(values: Sequence[Value]) -> DType:
    tape = current_tape()
    strong = [x.type for x in values if not x.is_weak]
    if not strong:
        # Of numbers, those that are arguments already have the call's precision.
        strong = [x.type for x in values if not x.is_constant] or [x.type for x in values]
    inexact = [dtype for dtype in strong if dtype.kind in "fc"]
    if tape.dialect.has_weak_integers and inexact:
        strong = inexact
    kinds = {x.type.kind for x in values}
    if tape.dialect.has_weak_integers and not inexact and kinds & {"f", "c"}:
        strong = [np.dtype(tape.dialect.default_float)]
    numbers = [n for kind, n in (("i", 0), ("f", 0.0), ("c", 0j)) if kind in kinds]
    return tape.held(np.result_type(*strong, *numbers))


def floating_type(dtype: DType) -> DType:
    tape = current_tape()
    return dtype if dtype.kind in "fc" else np.dtype(tape.dialect.default_float)


def real_type(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def cast(x: Value, dtype: DType) -> Any:
    dtype = x.tape.held(dtype)
    if x.type == dtype:
        return x
    if x.is_constant:
        array = x.entry.constant()
        array = array if dtype.kind in "bc" else array.real
        return like(constant(array.astype(dtype)), x.sources, x.is_weak)
    return record("cast", (x,), (), x.core, dtype)


def moved(op: str, parameters: Sequence[Any], arrays: Sequence[Any], shape: Shape) -> Any:
    """Do an operation that only moves elements, on NumPy's arrays that have no batch."""
    x = arrays[0]
    match op:
        case "reshape":
            return x.reshape(shape)
        case "broadcast":
            return np.broadcast_to(x, shape)
        case "permute":
            return x.transpose(parameters)
        case "slice":
            return x[tuple(itertools.starmap(slice, parameters))]
        case "take":
            return x.reshape(-1)[list(parameters)].reshape(shape)
    return np.concatenate(arrays, parameters[0])


MOVES: Final = ("reshape", "broadcast", "permute", "slice", "take", "concat")


def positions_read(entry: Entry, shapes: Sequence[Shape]) -> Any:
    """For each element of a move, its position in all the arguments, one after another."""
    starts = itertools.accumulate(map(math.prod, shapes), initial=0)
    arrays = [
        np.arange(start, start + math.prod(shape)).reshape(shape)
        for start, shape in zip(starts, shapes, strict=False)
    ]
    return moved(entry.op, entry.parameters, arrays, entry.shape)


def move(op: str, arguments: Sequence[Value], parameters: Sequence[Any], shape: Shape) -> Any:
    if all(x.is_constant for x in arguments):
        array = moved(op, parameters, [x.entry.constant() for x in arguments], shape)
        sources = frozenset().union(*(x.sources for x in arguments))
        return like(constant(array), sources, all(x.is_weak for x in arguments))
    return record(op, arguments, parameters, shape, arguments[0].type)


def reshaped(x: Value, core: Shape) -> Any:
    return x if x.core == core else move("reshape", (x,), (), core)


def broadcast(x: Value, core: Shape) -> Any:
    x = reshaped(x, (1,) * (len(core) - len(x.core)) + x.core)
    return x if x.core == core else move("broadcast", (x,), (), core)


def permuted(x: Value, order: Sequence[int]) -> Any:
    if list(order) == sorted(order):
        return x
    return move("permute", (x,), order, tuple(x.core[axis] for axis in order))


def taken(x: Value, positions: Any) -> Any:
    return move("take", (x,), positions.ravel().tolist(), positions.shape)


def aligned(what: str, values: Sequence[Value]) -> tuple[list[Any], Shape]:
    """Give the values one count of axes, and the shape that they broadcast to."""
    rank = max(len(x.core) for x in values)
    shapes = " and ".join(str(x.shape) for x in values)
    if any(x.batch_rank and len(x.core) < rank for x in values):
        refuse_batch(f"{what} of shapes {shapes}")
    try:
        core = np.broadcast_shapes(*(x.core for x in values))
    except ValueError:
        raise ValueError(f"{what}: shapes {shapes} do not broadcast") from None
    return [reshaped(x, (1,) * (rank - len(x.core)) + x.core) for x in values], core
