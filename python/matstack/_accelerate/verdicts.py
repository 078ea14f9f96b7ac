"""Who gets a call, and why."""

import enum

from matstack import _native
from matstack._signals import is_from_signal_handler


class Verdict(enum.IntEnum):
    """The values are those of python/src/accelerate/workload.h."""

    TAKEN = 0
    LONE = 1
    FEW = 2
    SIZE = 3
    ARGUMENTS = 4
    DOUBTFUL = 5
    FAULT = 6


class DeclinedError(Exception):
    """The call is one for its own library. The argument is the verdict."""


def require(condition: object) -> None:
    """Decline the call for its arguments, unless `condition` holds."""
    if not condition:
        raise DeclinedError(Verdict.ARGUMENTS)


def verdict_on(function: str, error: Exception) -> int:
    """Whatever went wrong in our part of a call, the library then answers in its own way."""
    if isinstance(error, DeclinedError):
        return error.args[0]  # type: ignore[no-any-return]
    if is_from_signal_handler(error):
        raise error
    if isinstance(error, (TypeError, ValueError)):
        return Verdict.ARGUMENTS
    _native.note_fault(function, f"{type(error).__name__}: {error}")
    return Verdict.FAULT
