"""Gives each call to matstack or to its own library, and counts which."""

import contextlib
import math
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Final

from matstack._signals import is_from_signal_handler
from matstack._types import Shape

_LARGEST_LONE_SIDE: Final = 128


class DeclinedError(Exception):
    """The call is one for the original library."""


@dataclass(eq=False)
class Report:
    """Calls by function, such as "numpy.linalg.solve"."""

    taken: Counter[str] = field(default_factory=Counter)
    declined: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        rows = [f"{'function':<32}{'taken':>10}{'declined':>10}"]
        for name in sorted(self.taken | self.declined):
            rows.append(f"{name:<32}{self.taken[name]:>10}{self.declined[name]:>10}")
        return "\n".join(rows)


_reports: list[Report] = []
# Re-entrant, because a signal handler may make a call while its thread holds the lock.
_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


@contextlib.contextmanager
def recording() -> Iterator[Report]:
    report = Report()
    with _lock:
        _reports.append(report)
    try:
        yield report
    finally:
        with _lock:
            _reports.remove(report)


def attempt(name: str, ours: Callable[[], Any], original: Callable[[], Any]) -> Any:
    """Whatever matstack objects to, a failed matrix too, the original answers in its own way."""
    try:
        result = ours()
    except (DeclinedError, TypeError, ValueError, MemoryError) as error:
        if is_from_signal_handler(error):
            raise
        result = None
    with _lock:
        for report in _reports:
            counts = report.declined if result is None else report.taken
            # Counter's own default is Python code, in which a handler's count would be lost.
            counts.setdefault(name, 0)
            counts[name] += 1
    return original() if result is None else result


def require(condition: object) -> None:
    """Decline the call unless `condition` holds."""
    if not condition:
        raise DeclinedError


def require_a_gain(shape: Shape) -> None:
    """Decline one large matrix, which matstack would only pass on to LAPACK or cuSOLVER as well."""
    require(
        len(shape) >= 2 and (min(shape[-2:]) <= _LARGEST_LONE_SIDE or math.prod(shape[:-2]) > 1)
    )
