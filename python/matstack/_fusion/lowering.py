"""Hands a program to the native module, in the text of src/fusion/text.h."""

import functools
import math
from typing import Any, Final, NamedTuple

import numpy as np

from matstack import _native
from matstack._fusion.program import Entry, Program
from matstack._fusion.values import MOVES, positions_read
from matstack._specs import SPECS, Kind
from matstack._types import Shape

# A larger matrix leaves no room on any chip, so tables of its elements are not worth making.
_MOST_ELEMENTS: Final = 1 << 12
_REDUCTIONS: Final = {"sum": "add", "amax": "maximum", "amin": "minimum"}
# The options that are words, in the order of their native values.
_WORDS: Final = {
    "mode": ("reduced", "complete", "r"),
    "ord": ("fro", "nuc", "1", "-1", "2", "-2", "inf", "-inf"),
}
_COUNTS: Final = ("below", "above")


class Lowered(NamedTuple):
    text: str
    compiled: _native.Compiled | None
    # Why there is no pass, on any device.
    obstacle: str = ""


@functools.lru_cache(maxsize=1024)
def lower(program: Program) -> Lowered:
    if program.obstacle:
        return Lowered("", None, program.obstacle)
    sizes = [math.prod(entry.shape) for entry in program.entries]
    if not program.outputs or min(sizes) == 0:
        return Lowered("", None, "a matrix is empty")
    if max(sizes) > _MOST_ELEMENTS:
        return Lowered("", None, "a matrix is too large for a chip")
    text = _Writer(program).text
    try:
        return Lowered(text, _native.Compiled(text))
    except ValueError as error:
        return Lowered("", None, str(error))


def _matrix(shape: Shape) -> tuple[int, int]:
    """A vector is a column, and more axes than two make more rows."""
    return (math.prod(shape[:-1]), shape[-1]) if len(shape) > 1 else (math.prod(shape), 1)


def _code(option: str, value: Any) -> int:
    if option in _WORDS:
        return _WORDS[option].index(value)
    return int(value if option in _COUNTS else bool(value))


class _Writer:
    def __init__(self, program: Program) -> None:
        self._entries = program.entries
        self._words: list[object] = [8 * program.precision.itemsize, *map(int, program.scan)]
        self._count = 0
        # The native value of each entry.
        self._values: list[int] = []
        for entry in program.entries:
            self._values.append(self._write(entry))
        for position in program.outputs:
            self._words += ["output", self._values[position], len(self._entries[position].shape)]
        self.text = " ".join(map(str, self._words))

    def _add(self, *words: object, values: int = 1) -> int:
        self._words += words
        self._count += values
        return self._count - values

    def _constant(self, array: Any) -> int:
        is_complex = array.dtype.kind == "c"
        bits = array.astype(complex if is_complex else float).ravel().view(np.int64)
        return self._add("constant", *_matrix(array.shape), int(is_complex), *bits.tolist())

    def _gather(self, values: list[int], positions: Any) -> int:
        table = positions.ravel().tolist()
        return self._add("gather", *_matrix(positions.shape), len(values), *values, *table)

    def _map(self, name: str, *values: int) -> int:
        return self._add("map", name, len(values), *values)

    def _write(self, entry: Entry) -> int:
        values = [self._values[i] for i in entry.arguments]
        arguments = [self._entries[i] for i in entry.arguments]
        shapes = [argument.shape for argument in arguments]
        if entry.op in MOVES:
            return self._gather(values, positions_read(entry, shapes))
        match entry.op:
            case "input":
                is_complex = int(entry.dtype.kind == "c")
                return self._add("input", *_matrix(entry.shape), is_complex, len(entry.shape))
            case "constant":
                return self._constant(entry.constant())
            case "map":
                for i, shape in enumerate(shapes):
                    if shape != entry.shape:
                        spread = positions_read(entry._replace(op="broadcast"), [shape])
                        values[i] = self._gather([values[i]], spread)
                return self._map(entry.parameters[0], *values)
            case "reduce":
                return self._reduce(entry, values[0], shapes[0])
            case "matmul":
                return self._add("product", *values)
            case "step":
                return self._step(entry, values, arguments[0])
            case "result":
                return values[0] + int(entry.parameters[0])
            case "cast":
                return self._cast(values[0], arguments[0], entry.dtype.kind)
        return values[0]

    def _reduce(self, entry: Entry, value: int, shape: Shape) -> int:
        name, *axes = entry.parameters
        size = math.prod(entry.shape)
        positions = np.arange(math.prod(shape)).reshape(shape)
        rows = np.moveaxis(positions, axes, range(-len(axes), 0)).reshape(size, -1)
        column = self._add("reduce", _REDUCTIONS[name], self._gather([value], rows))
        return self._gather([column], np.arange(size).reshape(entry.shape))

    def _cast(self, value: int, source: Entry, kind: str) -> int:
        if kind == "b":
            return self._map("not_equal", value, self._constant(np.zeros(source.shape)))
        if kind == "c" and source.dtype.kind != "c":
            return self._map("complex", value, self._constant(np.zeros(source.shape)))
        return self._map("trunc", value) if kind in "iu" and source.is_inexact else value

    def _step(self, entry: Entry, values: list[int], first: Entry) -> int:
        function, given, number, is_conditional = entry.parameters
        spec, options = SPECS[function], dict(given)
        condition = values.pop() if is_conditional else -1
        rtol = options.pop("rtol", None)
        if Kind.TOLERANCES in spec.kinds[len(values) :]:
            if rtol is None:
                rtol = _native.default_rtol(first.dtype, *first.shape)
            values.append(self._constant(np.array(rtol, float)))
        if "p" in options:
            values.append(self._constant(np.array(options.pop("p"), float)))
        words = [word for name, value in options.items() for word in (name, _code(name, value))]
        head = ("step", function, number, condition, len(options), *words)
        return self._add(*head, len(values), *values, values=spec.result_count + 1)
