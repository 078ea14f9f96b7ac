"""Whole chains of operations in one pass."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

from matstack import _dynamo
from matstack._arguments import REPORT_FAILURES, REPORT_NOTHING, REPORT_STATUS
from matstack._dispatch import WITH_STATUS
from matstack._fusion import single_gradients  # noqa: F401  # It makes itself known.
from matstack._fusion.function import Fused

_Ranks: TypeAlias = int | Sequence[Any]


@overload
def fuse(function: Callable[..., Any], /, *, ranks: _Ranks | None = None) -> Fused: ...
@overload
def fuse(*, ranks: _Ranks | None = None) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(function: Callable[..., Any] | None = None, /, *, ranks: _Ranks | None = None) -> Any:
    """Make a function of stacks run as one pass, which reads and writes each matrix once.

    The function is ordinary batched code, and the fused one gives its results within rounding. It
    may use matstack's functions, operators, constant indices, and the elementwise functions and
    reductions of NumPy, PyTorch or `x.__array_namespace__()`. It may not touch a batch axis.

    Args:
        function: Takes and returns arrays, which may be nested in tuples, lists and dicts. Python
            numbers are run-time values. Without it, the result is a decorator.
        ranks: For each positional argument, its axes in one member: 2 for a matrix, which is the
            default, 1 for a vector and 0 for a scalar. One number stands for all the arguments. The
            other axes broadcast.

    Returns:
        A function `f` of the same arguments. A member fails at its first step that does, which
        raises `LinAlgError`. With `f(..., check=False)` all of that member's results are NaN
        instead, and `f.with_status(...)` gives `(results, status)`. `f.explain(...)` describes the
        passes that a call would make, in a text whose wording may change.
    """
    _require_ranks(ranks if ranks is not None else ())
    if function is None:
        return functools.partial(fuse, ranks=ranks)
    if not callable(function):
        raise TypeError(f"fuse: expected a function, got {type(function).__name__}")
    return Fused(function, ranks)


def _require_ranks(ranks: object) -> None:
    if isinstance(ranks, (tuple, list)):
        for each in ranks:
            _require_ranks(each)
    elif type(ranks) is not int or not 0 <= ranks <= 2:
        raise ValueError(f"fuse: a rank is {ranks!r}, expected 0, 1 or 2")


def scan(
    step: Callable[..., Any], carry: Any, sequence: Any, /, *constants: Any, check: bool = True
) -> tuple[Any, Any]:
    """Run a fused step over the first axis of a sequence, with the carry kept on chip.

    Args:
        step: `step(carry, item, *constants)` returns `(carry, output)`, and the output may be None.
            It is what `fuse` takes, or what it returns, whose `ranks` then hold.
        carry: An array, or a tuple of them. The step keeps its shapes.
        sequence: An array, or a tuple of them, with one item for each round along the first axis.
        constants: The same in every round.
        check: Raise `LinAlgError` if a member fails in any round. Otherwise its results are NaN.

    Returns:
        (carry, outputs). The carry is the last, and the outputs are stacked along a first axis.
    """
    asked: object = check
    report = REPORT_STATUS if asked is WITH_STATUS else REPORT_FAILURES if check else REPORT_NOTHING
    arguments = (carry, sequence, *constants)
    if not isinstance(step, Fused) and _dynamo.is_compiling():
        from matstack._fusion.torch_compile import serve, token_of

        return serve(token_of(_kept_step, step), arguments, {}, report, True)  # type: ignore[no-any-return]
    if not callable(step):
        raise TypeError(f"scan: expected a function, got {type(step).__name__}")
    fused = step if isinstance(step, Fused) else _recent_step(step)
    return fused._call(arguments, {}, report, scans=True)  # type: ignore[no-any-return]


_recent_step = functools.lru_cache(maxsize=32)(fuse)
# A compiled graph names its step for good.
_KEPT_STEPS: dict[Callable[..., Any], Fused] = {}


def _kept_step(step: Callable[..., Any]) -> Fused:
    return _KEPT_STEPS.setdefault(step, Fused(step, None))
