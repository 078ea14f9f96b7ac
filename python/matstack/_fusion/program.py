"""What a function does to one member, as plain data."""

import dataclasses
import functools
import json
from collections.abc import Iterable
from typing import Any, Final, NamedTuple

import numpy as np

from matstack._types import DType, Shape

# After those of matstack._arguments: asks for the number of each member's failed step.
REPORT_STEPS: Final = 3


class Entry(NamedTuple):
    """One value, made from earlier ones. Shapes and axes leave out the batch's.

    op         parameters
    input      its position
    constant   its bytes, in hexadecimal
    map        an elementwise function. The arguments have as many axes as the result
    reduce     sum, amax or amin, and the axes that go
    matmul
    step       an operation, its options, its number if its failure counts or else 0, and whether
               the last argument says where it is needed. Its value is only for `result`
    result     which of a step's results. The status is the last
    cast, reshape, broadcast
    permute    the order of the axes
    slice      start, stop and step for each axis
    take       positions in the flattened argument
    concat     the axis
    detach     it has no derivative
    composite  a name. It is its first argument, with that rule's derivative in the others
    """

    op: str
    arguments: tuple[int, ...]
    parameters: tuple[Any, ...]
    shape: Shape
    type_name: str

    @property
    def dtype(self) -> DType:
        return np.dtype(self.type_name)

    @property
    def is_inexact(self) -> bool:
        return self.type_name.startswith(("float", "complex"))

    def constant(self) -> Any:
        return np.frombuffer(bytes.fromhex(self.parameters[0]), self.dtype).reshape(self.shape)


class Scan(NamedTuple):
    """As in src/fusion/program.h. There is no loop if there are no items."""

    carries: int = 0
    items: int = 0
    backwards: bool = False


class Origin(NamedTuple):
    """The words for a step's failure."""

    function: str
    line: str
    pivot_cause: str


@dataclasses.dataclass(frozen=True, eq=False)
class Program:
    """Its first entries are its inputs. Make one by `program_of`, so that equal ones are one."""

    name: str
    entries: tuple[Entry, ...]
    outputs: tuple[int, ...]
    scan: Scan
    # Of the steps whose failures count, by their numbers from 1.
    origins: tuple[Origin, ...]
    # Why single calls would serve better, for the batches with which it was traced.
    obstacle: str = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return decode, (self.text,)

    def __repr__(self) -> str:
        return self.name

    @functools.cached_property
    def text(self) -> str:
        return json.dumps([getattr(self, field.name) for field in dataclasses.fields(self)])

    @functools.cached_property
    def inputs(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.op == "input")

    @functools.cached_property
    def results(self) -> tuple[Entry, ...]:
        return tuple(self.entries[i] for i in self.outputs)

    @functools.cached_property
    def precision(self) -> DType:
        """A pass computes everything in its widest floating type."""
        sizes = {np.finfo(entry.dtype).bits for entry in self.entries if entry.is_inexact}
        return np.dtype(np.float32 if sizes and max(sizes) <= 32 else np.float64)

    def native_dtype(self, entry: Entry) -> DType:
        """The type in which a pass reads or writes a value."""
        is_complex = entry.dtype.kind == "c"
        return np.promote_types(self.precision, np.complex64) if is_complex else self.precision

    def is_item(self, position: int) -> bool:
        return self.scan.carries <= position < self.scan.carries + self.scan.items

    def is_stacked(self, position: int) -> bool:
        return self.scan.items > 0 and position >= self.scan.carries

    def batch_of(self, position: int, shape: Shape) -> Shape:
        """Of an input that has this whole shape."""
        end = len(shape) - len(self.inputs[position].shape)
        return tuple(shape[int(self.is_item(position)) : end])

    def shapes(self, inputs: list[Shape]) -> tuple[Shape, list[Shape]]:
        """Give the batch, and the outputs' whole shapes."""
        batch = broadcast_batches(self.name, (self.batch_of(*each) for each in enumerate(inputs)))
        rounds = tuple(inputs[self.scan.carries][:1]) if self.scan.items else ()
        return batch, [
            (*(rounds if self.is_stacked(i) else ()), *batch, *result.shape)
            for i, result in enumerate(self.results)
        ]

    @functools.cached_property
    def unchecked(self) -> "Program":
        """The same, but a failure only makes its own step's results NaN."""
        entries = [uncounted(entry) for entry in self.entries]
        return program_of(self.name, entries, self.outputs, self.scan, (), self.obstacle)


def uncounted(entry: Entry) -> Entry:
    if entry.op != "step":
        return entry
    function, options, _, conditional = entry.parameters
    return entry._replace(parameters=(function, options, 0, conditional))


def broadcast_batches(name: str, batches: Iterable[Shape]) -> Shape:
    """Extents may be a compiler's symbols."""
    whole: Shape = ()
    for batch in batches:
        longer, shorter = (whole, batch) if len(whole) >= len(batch) else (batch, whole)
        added = len(longer) - len(shorter)
        pairs = list(zip(longer[added:], shorter, strict=True))
        if not all(x == y or x == 1 or y == 1 for x, y in pairs):
            raise ValueError(f"{name}: batch axes {batch} do not broadcast with {whole}")
        whole = (*longer[:added], *(y if x == 1 else x for x, y in pairs))
    return whole


def program_of(
    name: str,
    entries: list[Entry],
    outputs: Iterable[int],
    scan: Scan,
    origins: Iterable[Origin],
    obstacle: str = "",
) -> Program:
    """Put the inputs first, and leave out what neither an output nor a status depends on."""
    outputs = tuple(outputs)
    needed = set(outputs)
    for i in reversed(range(len(entries))):
        entry = entries[i]
        if i in needed or entry.op == "input" or (entry.op == "step" and entry.parameters[2]):
            needed.update((i, *entry.arguments))
    order = sorted(needed, key=lambda i: (entries[i].op != "input", i))
    new = {old: position for position, old in enumerate(order)}
    kept = (
        entries[i]._replace(arguments=tuple(new[a] for a in entries[i].arguments)) for i in order
    )
    outputs = tuple(new[i] for i in outputs)
    return _interned(name, tuple(kept), outputs, scan, tuple(origins), obstacle)


_interned = functools.lru_cache(maxsize=1024)(Program)


@functools.lru_cache(maxsize=1024)
def decode(text: str) -> Program:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    name, entries, outputs, scan, origins, obstacle = frozen(json.loads(text))
    return _interned(
        name,
        tuple(Entry(*entry) for entry in entries),
        outputs,
        Scan(*scan),
        tuple(Origin(*origin) for origin in origins),
        obstacle,
    )
