"""Puts a stand-in in front of a Python function, for whoever holds that function."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any, Final, TypeAlias

from matstack import _native
from matstack._accelerate.stacks import Call
from matstack._accelerate.verdicts import Verdict, verdict_on

# Takes a Call, and then the library's own arguments. Those that it has no parameter for decline it.
StandIn: TypeAlias = Callable[..., Any]

# A warning's `stacklevel` skips the frames of files that have these words in their names.
_FILE_NAME: Final = "<matstack's gate, which warnings skip as they do importlib._bootstrap>"
_GATE: Final = "the gate"


def make_gate(
    name: str,
    routine: str,
    original: Callable[..., Any],
    stand_in: StandIn,
    accepts: Callable[[str], bool] | None = None,
) -> Callable[..., Any]:
    """Give a function that runs `stand_in` if that may gain, and else `original`.

    A call is not even counted unless `accepts`, if there is one, accepts its first argument.
    """

    def ours(arguments: tuple[Any, ...], keywords: Any) -> tuple[int, Any, int]:
        call = Call(original, arguments, keywords or {})
        try:
            return Verdict.TAKEN, stand_in(call, *arguments, **call.keywords), call.handed_back
        except Exception as error:
            return verdict_on(name, error), None, 0

    return _native.make_gate(name, routine, original, ours, accepts)


@contextlib.contextmanager
def gated(function: FunctionType, name: str, routine: str, stand_in: StandIn) -> Iterator[None]:
    """Exchange the function's code. It stays the same object, under every name that it has."""
    code, attributes = function.__code__, vars(function)
    original = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__ = copy.copy(function.__kwdefaults__)
    gate = make_gate(name, routine, original, stand_in)
    template = _forwarding_code(code.co_freevars)
    function.__code__ = template.replace(
        co_consts=tuple(gate if each == _GATE else each for each in template.co_consts),
        co_name=code.co_name,
        co_qualname=code.co_qualname,
    )
    # `inspect` follows this to the signature and the source.
    wrapped = attributes.setdefault("__wrapped__", original)
    try:
        yield
    finally:
        function.__code__ = code
        if wrapped is original:
            del attributes["__wrapped__"]


@functools.cache
def _forwarding_code(free_names: tuple[str, ...]) -> CodeType:
    """A function's new code must have as many free variables as its closure has cells."""
    names = ", ".join(free_names)
    source = f"""
def outer({names}):
    def forward(*_arguments, **_keywords):
        {f"nonlocal {names}" if names else ""}
        _gate = {_GATE!r}
        return _gate(*_arguments, **_keywords)
    return forward
"""
    namespace: dict[str, Any] = {}
    exec(compile(source, _FILE_NAME, "exec"), namespace)
    code: CodeType = namespace["outer"](*free_names).__code__
    return code
