"""The derivatives of one member's program, traced from the rules that single calls have."""

import functools
import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, Final

import numpy as np

from matstack import _derivatives
from matstack._derivatives.algebra import Algebra, adjoint, total
from matstack._derivatives.rule import Rule
from matstack._fusion import elementwise, namespace, steps, values
from matstack._fusion.elementwise import apply, where
from matstack._fusion.program import Entry, Program, uncounted
from matstack._fusion.tape import current_tape
from matstack._specs import BoundOperation
from matstack._types import Array, Shape


class TracedAlgebra(Algebra):
    """Its arrays are one member's, and have no batch."""

    lib = namespace

    def apply(self, operation: BoundOperation, *arrays: Array) -> tuple[Array, ...]:
        if compose := _derivatives.COMPOSITES.get(operation.function):
            x = compose(self, *arrays)
            return values.record("composite", (x, *arrays), operation[:1], x.core, x.type), None
        return tuple(steps.run(operation, arrays))

    def arange(self, n: int, like: Array) -> Array:
        return values.constant(np.arange(n, dtype=np.int32))

    def zeros(self, shape: Shape, like: Array) -> Array:
        return namespace.zeros(shape, like.type)

    def side_by_side(self, parts: Sequence[Array]) -> Array:
        return namespace.concat(parts, -1)

    def cast(self, x: Array, dtype: Any) -> Array:
        return namespace.astype(x, dtype)

    def is_complex(self, x: Array) -> bool:
        return bool(x.type.kind == "c")

    def is_inexact(self, x: Array) -> bool:
        return bool(x.entry.is_inexact)

    def is_at_hand(self, x: Array) -> bool:
        return False

    def largest(self, x: Array) -> Array:
        return namespace.max(x, (-2, -1), keepdims=True)

    def constant(self, x: Array) -> Array:
        return values.record("detach", (x,), (), x.core, x.type)

    def confirm(self, suspects: Array, test: Callable[..., Array], *stacks: Array) -> Array:
        return suspects & _only_where(suspects.any(), lambda: test(*stacks))

    def repair(self, matrices: Array, broken: Array, substitutes: Callable[[], Array]) -> Array:
        return where(broken, _only_where(broken, substitutes), matrices)


def _only_where(condition: Array, compute: Callable[[], Array]) -> Array:
    """A pass skips the steps of `compute` for members among which the condition never holds."""
    tape = current_tape()
    outer, tape.condition = tape.condition, condition.position
    try:
        return compute()
    finally:
        tape.condition = outer


_XP: Final = TracedAlgebra()


def _share(wins: Array, ties: Array, like: Array) -> Array:
    return _XP.cast(wins, like.type) + _XP.cast(ties, like.type) / 2


# The derivative of each analytic map in each argument, from its result r and its arguments.
_SLOPES: Final[dict[str, Sequence[Callable[..., Array]]]] = {
    "sqrt": [lambda r, x: 0.5 / r],
    "exp": [lambda r, x: r],
    "expm1": [lambda r, x: apply("exp", x)],
    "log": [lambda r, x: 1 / x],
    "log1p": [lambda r, x: 1 / (1 + x)],
    "log2": [lambda r, x: 1 / math.log(2) / x],
    "log10": [lambda r, x: 1 / math.log(10) / x],
    "sin": [lambda r, x: apply("cos", x)],
    "cos": [lambda r, x: -apply("sin", x)],
    "tan": [lambda r, x: 1 + r * r],
    "asin": [lambda r, x: apply("rsqrt", (1 - x) * (1 + x))],
    "acos": [lambda r, x: -apply("rsqrt", (1 - x) * (1 + x))],
    "atan": [lambda r, x: 1 / (1 + x * x)],
    "sinh": [lambda r, x: apply("cosh", x)],
    "cosh": [lambda r, x: apply("sinh", x)],
    "tanh": [lambda r, x: (1 - r) * (1 + r)],
    "asinh": [lambda r, x: 1 / apply("hypot", x, 1.0)],
    "acosh": [lambda r, x: apply("rsqrt", x - 1) * apply("rsqrt", x + 1)],
    "atanh": [lambda r, x: 1 / ((1 - x) * (1 + x))],
    "multiply": [lambda r, x, y: y, lambda r, x, y: x],
    "maximum": [lambda r, x, y: _share(x > y, x == y, r), lambda r, x, y: _share(y > x, x == y, r)],
    "minimum": [lambda r, x, y: _share(x < y, x == y, r), lambda r, x, y: _share(y < x, x == y, r)],
    "copysign": [lambda r, x, y: apply("sign", x) * apply("copysign", 1.0, _XP.constant(y))],
    "hypot": [lambda r, x, y: x / r, lambda r, x, y: y / r],
    "atan2": [
        lambda r, x, y: y / apply("hypot", x, y) / apply("hypot", x, y),
        lambda r, x, y: -x / apply("hypot", x, y) / apply("hypot", x, y),
    ],
    "pow": [
        lambda r, x, y: y * apply("pow", x, where(y == 0, 1, y - 1)),
        lambda r, x, y: r * apply("log", where(x == 0, 1, x)),
    ],
    "fmod": [lambda r, x, y: 1, lambda r, x, y: -apply("trunc", x / y)],
    "nextafter": [lambda r, x, y: 1],
}


def _through_map(
    name: str, which: int, r: Array, arguments: Sequence[Array], d: Array, backwards: bool
) -> Array | None:
    """Take a tangent of one argument to the result, or a gradient of the result `backwards`."""
    x = arguments[0]
    turn: Callable[[Array], Array] = elementwise.conj if backwards else lambda slope: slope
    match name:
        case "add" | "real":
            return d
        case "subtract" | "negative":
            return d if name == "subtract" and which == 0 else -d
        case "divide":
            return d / turn(arguments[1]) if which == 0 else -d * turn(r / arguments[1])
        case "conj":
            return d.conj()
        case "where":
            return where(x, d, 0) if which == 1 else where(x, 0, d)
        case "imag":
            return elementwise.complex_(0, d) if backwards else d.imag
        case "complex":
            return d if which == 0 else d.imag if backwards else elementwise.complex_(0, d)
        case "abs":
            return d * (apply("sign", x) if backwards else apply("sign", x).conj())
    slopes = _SLOPES.get(name, ())
    return d * turn(slopes[which](r, *arguments)) if which < len(slopes) else None


def _spread(entry: Entry, x: Array, reduced: Array) -> Array:
    """Give a reduction's result the axes that it lost."""
    axes = entry.parameters[1:]
    return values.reshaped(reduced, tuple(1 if i in axes else n for i, n in enumerate(x.core)))


def _weights(entry: Entry, x: Array, extreme: Array) -> Array:
    """Equal extremes share the derivative."""
    chosen = _XP.cast(x == _spread(entry, x, extreme), x.type)
    return chosen / chosen.sum(entry.parameters[1:], keepdims=True)


def _move_back(entry: Entry, arguments: Sequence[Array], which: int, g: Array) -> Array:
    x = arguments[which]
    if entry.op == "reshape":
        return values.reshaped(g, x.core)
    if entry.op == "permute":
        return values.permuted(g, np.argsort(entry.parameters).tolist())
    if entry.op == "broadcast":
        return g
    start, size = sum(math.prod(y.core) for y in arguments[:which]), math.prod(x.core)
    read = values.positions_read(entry, [y.core for y in arguments]).ravel() - start
    readers: list[list[int]] = [[] for _ in range(size)]
    for reader, position in enumerate(read.tolist()):
        if 0 <= position < size:
            readers[position].append(reader)
    # An element that is read less often than others takes a zero from after the gradient.
    most = max(1, *map(len, readers))
    table = np.array([each + [read.size] * (most - len(each)) for each in readers])
    padded = namespace.concat([values.reshaped(g, (read.size,)), _XP.zeros((1,), g)])
    return values.taken(padded, table.reshape(*x.core, most)).sum(-1)


def _fitted(d: Array, x: Array) -> Array:
    """Give a derivative the shape and the type of its value."""
    if spread := tuple(i for i, n in enumerate(x.core) if n == 1 and d.core[i] != 1):
        d = d.sum(spread, keepdims=True)
    return values.broadcast(namespace.astype(d, x.type), x.core)


class Point:
    """A program's values, computed again on the current tape, and the derivatives there."""

    def __init__(self, program: Program, inputs: Sequence[Array], counts: bool = False) -> None:
        self._program = program
        self._entries = program.entries
        self._values = list(inputs)
        self._results: dict[int, dict[int, int]] = {}
        for i, entry in enumerate(program.entries[len(inputs) :], len(inputs)):
            op, read, parameters, shape, _ = entry if counts else uncounted(entry)
            arguments = [self._values[each] for each in read]
            self._values.append(values.record(op, arguments, parameters, shape, entry.dtype))
            if op == "result":
                self._results.setdefault(read[0], {})[parameters[0]] = i
        self.outputs = [self._values[i] for i in program.outputs]

    def tangents(self, of_inputs: Sequence[Array | None]) -> list[Array | None]:
        """None stands for zeros."""
        found: list[Any] = list(of_inputs)
        moving = reached(self._program, [i for i, d in enumerate(found) if d is not None])
        for i, entry in enumerate(self._entries[len(found) :], len(found)):
            given = [found[each] for each in entry.arguments]
            d = None
            if i in moving and any(each is not None for each in given):
                d = self._tangent(i, entry, given)
            found.append(d if d is None or entry.op == "step" else _fitted(d, self._values[i]))
        return [found[i] for i in self._program.outputs]

    def gradients(self, of_outputs: Sequence[Array | None], wanted: Collection[int]) -> list[Any]:
        """None stands for zeros."""
        moving, found = reached(self._program, wanted), dict[int, Array]()

        def add(position: int, g: Array | None) -> None:
            if g is not None and position in moving:
                found[position] = total(found.get(position), _fitted(g, self._values[position]))

        for position, g in zip(self._program.outputs, of_outputs, strict=True):
            add(position, g)
        for i, entry in reversed(list(enumerate(self._entries))):
            needs = [each in moving for each in entry.arguments]
            parts: Sequence[Any]
            if entry.op == "step" and i in moving:
                given = {k: found[at] for k, at in self._results.get(i, {}).items() if at in found}
                parts = self._step_gradients(entry, given, needs) if given else []
            elif i in found and entry.op not in ("input", "result"):
                parts = self._gradients(i, entry, found[i], needs)
            else:
                continue
            for position, g in zip(entry.arguments, parts, strict=False):
                add(position, g)
        return [found.get(i) for i in range(len(self._program.inputs))]

    def _arguments(self, entry: Entry) -> list[Array]:
        return [self._values[i] for i in entry.arguments]

    def _tangent(self, i: int, entry: Entry, given: list[Any]) -> Any:
        r, arguments, d = self._values[i], self._arguments(entry), given[0]
        if entry.op in values.MOVES:
            pairs = zip(given, arguments, strict=True)
            parts = [_XP.zeros(x.core, x) if each is None else each for each, x in pairs]
            return values.move(entry.op, parts, entry.parameters, entry.shape)
        match entry.op:
            case "map":
                terms = [
                    _through_map(entry.parameters[0], which, r, arguments, each, False)
                    for which, each in enumerate(given)
                    if each is not None
                ]
                return total(*terms) if any(term is not None for term in terms) else None
            case "reduce":
                is_sum = entry.parameters[0] == "sum"
                return (d if is_sum else d * _weights(entry, arguments[0], r)).sum(
                    entry.parameters[1:]
                )
            case "matmul":
                (a, b), (da, db) = arguments, given
                return total(None if da is None else da @ b, None if db is None else a @ db)
            case "composite":
                return _derivatives.tangents(_composite_rule(entry, arguments), given[1:])[0]
            case "step":
                rule, _, picks = _step_rule(entry, arguments)
                found = _derivatives.tangents(rule, given[: len(rule.inputs)])
                return {k: found[pick] for k, pick in enumerate(picks) if pick < len(found)}
            case "result":
                return d.get(entry.parameters[0])
        return d

    def _gradients(self, i: int, entry: Entry, g: Array, needs: list[bool]) -> Sequence[Any]:
        r, arguments = self._values[i], self._arguments(entry)
        if entry.op == "composite":
            wanted = [x.core if need else None for x, need in zip(arguments, needs, strict=True)]
            rule = _composite_rule(entry, arguments)
            return [None, *_derivatives.gradients(rule, [g], wanted[1:], None)]

        def of_argument(which: int) -> Array | None:
            if entry.op in values.MOVES:
                return _move_back(entry, arguments, which, g)
            if entry.op == "map":
                return _through_map(entry.parameters[0], which, r, arguments, g, True)
            if entry.op == "matmul":
                return adjoint(arguments[0]) @ g if which else g @ adjoint(arguments[1])
            if entry.op != "reduce":
                return g
            spread = _spread(entry, arguments[0], g)
            return (
                spread
                if entry.parameters[0] == "sum"
                else spread * _weights(entry, arguments[0], r)
            )

        return [of_argument(which) if need else None for which, need in enumerate(needs)]

    def _step_gradients(
        self, entry: Entry, given: dict[int, Array], needs: list[bool]
    ) -> list[Any]:
        rule, status, picks = _step_rule(entry, self._arguments(entry))
        of_results: list[Array | None] = [None] * len(rule.results)
        for k, g in given.items():
            of_results[picks[k]] = g
        wanted = [x.core if need else None for x, need in zip(rule.inputs, needs, strict=False)]
        # A failure that counts is dealt with once, for the whole member.
        return _derivatives.gradients(
            rule, of_results, wanted, None if entry.parameters[2] else status
        )


def _composite_rule(entry: Entry, arguments: list[Array]) -> Rule:
    x = arguments[0]
    result = values.record("composite", arguments, entry.parameters, x.core, x.type)
    return _derivatives.RULES[entry.parameters[0]](_XP, {}, arguments[1:], [result])


def _step_rule(entry: Entry, arguments: list[Array]) -> tuple[Rule, Array, Sequence[int]]:
    """Also give the status, and where each of the step's results is among the rule's."""
    function, options, _, is_conditional = entry.parameters
    inputs = arguments[:-1] if is_conditional else arguments
    own = BoundOperation(function, dict(options))
    operation, picks = _derivatives.stand_in(own) or (own, (*range(own.spec.result_count), -1))
    *results, status = steps.run(operation, inputs)
    rule = _derivatives.RULES[operation.function](_XP, operation.options, inputs, results)
    return rule, status, picks[:-1]


def reached(program: Program, inputs: Collection[int]) -> set[int]:
    """The entries that have a derivative in some of these inputs."""
    found = {i for i in inputs if program.entries[i].is_inexact}
    for i, entry in enumerate(program.entries):
        has_rule = entry.op == "step" and entry.parameters[0] != "matrix_rank"
        if (has_rule or entry.is_inexact) and entry.op != "detach":
            read = entry.arguments[1:] if entry.op == "composite" else entry.arguments
            if not found.isdisjoint(read):
                found.add(i)
    return found


def unless_failed(found: list[Any], status: Array, of_outputs: Sequence[Any]) -> list[Any]:
    """A failed member that the loss leaves out adds 0, and not NaN, to what it shares."""
    is_used = functools.reduce(operator.or_, ((g != 0).any() for g in of_outputs if g is not None))
    failed = status != 0
    return [
        None if g is None else where(failed, where(is_used, math.nan, _XP.zeros((), g)), g)
        for g in found
    ]
