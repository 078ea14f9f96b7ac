"""The form of an operation's derivative."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Final, TypeAlias, TypeVar

from matstack._derivatives.algebra import Algebra, adjoint
from matstack._specs import SPECS, Kind, OpSpec
from matstack._types import Array, Shape

# For each input, the shape of its gradient, or None if that is not wanted.
Wanted: TypeAlias = Sequence[Shape | None]
_Function = TypeVar("_Function", bound=Callable[..., Array])

RULES: Final[dict[str, type["Rule"]]] = {}
COMPOSITES: Final[dict[str, Callable[..., Array]]] = {}


def composite(signature: str) -> Callable[[_Function], _Function]:
    """Make a private operation of a function that takes an `Algebra` and arrays.

    It can then have a rule of its own, which may hold where those of its parts would not.
    """

    def register(function: _Function) -> _Function:
        name, inputs = function.__name__, tuple(inspect.signature(function).parameters)[1:]
        SPECS[name] = OpSpec(name, inputs, (Kind.VALUES,) * len(inputs), len(inputs), signature)
        COMPOSITES[name] = function
        return function

    return register


class Rule:
    """The derivative at one point. What it does not read is None, and is not kept in memory.

    A subclass names its operation, as in `class Inv(Rule, of="inv")`.
    """

    reads_inputs: ClassVar[tuple[int, ...]] = ()
    # Whether it looks at the first input only to clear a tiny divisor of being noise. If that input
    # has changed since, the divisor is merely not cleared.
    consults_input: ClassVar[bool] = False
    reads_results: ClassVar[bool] = True
    # The inputs in which it is linear. The gradient of one needs neither it nor the results.
    linear_in: ClassVar[tuple[int, ...]] = ()
    # The input that is empty only if the matrices are.
    leading_input: ClassVar[int] = 0
    # The inputs that are stacks of vectors.
    vector_inputs: ClassVar[tuple[int, ...]] = ()
    # Whether the gradient makes many arrays of the input's size on its way.
    has_many_steps: ClassVar[bool] = False
    # Explains a gradient that is not finite although all that went into it is.
    undefined: ClassVar[str | None] = None

    # These take an argument for each input, and for each result. A result has None if it is an
    # integer, or if the loss does not use it.
    tangents: Callable[..., tuple[Array, ...]]
    gradients: Callable[..., tuple[Array | None, ...]]

    def __init_subclass__(cls, of: str | None = None) -> None:
        if of is not None:
            RULES[of] = cls

    def __init__(
        self,
        xp: Algebra,
        options: Mapping[str, Any],
        inputs: Sequence[Array],
        results: Sequence[Array],
    ) -> None:
        self.xp = xp
        self.options = options
        self.inputs = inputs
        self.results = results

    def failed(self, status: Array | None) -> Array | None:
        """Give a mask of the matrices that have no derivative, or None."""
        return None if status is None else status != 0


class MatrixFunction(Rule):
    """For an f with f(aᴴ) = f(a)ᴴ that is analytic, so its gradient is its tangent at aᴴ."""

    reads_inputs = (0,)
    reads_results = False
    # Takes a point and a direction.
    _derivative: Callable[..., Array]

    def tangents(self, da: Array) -> tuple[Array]:
        return (self._derivative(self.inputs[0], da),)

    def gradients(self, wanted: Wanted, g: Array) -> tuple[Array]:
        return (self._derivative(adjoint(self.inputs[0]), g),)
