"""Records a trace."""

import contextlib
import contextvars
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, Final, NamedTuple

import numpy as np

from matstack._fusion.program import Entry, Origin
from matstack._types import Array, DType

MOST_ENTRIES: Final = 20_000
_LIBRARIES: Final = ("matstack", "numpy", "torch", "jax", "cupy", "contextlib", "functools")


class Dialect(NamedTuple):
    """Where array libraries differ in what the same code means."""

    library: str = "numpy"
    # Whether an integer array leaves a floating type as it is.
    has_weak_integers: bool = False
    default_float: str = "float64"
    # Whether the library has no 64-bit types.
    is_narrow: bool = False


class Tape:
    def __init__(self, dialect: Dialect, device: object = None) -> None:
        self.dialect = dialect
        self.device = device
        self.entries: list[Entry] = []
        self.origins: list[Origin] = []
        # For each input, how many batch axes it has.
        self.batch_ranks: list[int] = []
        # Arrays that the function reached by itself: those that became inputs, with their traced
        # values, and those that became constants.
        self.captured: list[tuple[Array, Any]] = []
        self.constants: list[Array] = []
        # Gives such an array's type, or raises if it cannot join the call.
        self.type_of: Callable[[Array], DType] = lambda array: np.dtype(array.dtype)
        # An entry that says where the steps that are being recorded are needed.
        self.condition: int | None = None
        # As a program has it.
        self.obstacle = ""
        self._known: dict[Entry, int] = {}

    def add(self, entry: Entry) -> int:
        """Give the entry's position, which is an earlier one's if they are the same."""
        position = self._known.setdefault(entry, len(self.entries))
        if position == len(self.entries):
            if position == MOST_ENTRIES:
                raise ValueError(f"the chain has more than {MOST_ENTRIES} operations. Use ms.scan")
            self.entries.append(entry)
        return position

    def held(self, dtype: DType) -> DType:
        """The type that the library has in place of this one."""
        if self.dialect.is_narrow and dtype.itemsize == (16 if dtype.kind == "c" else 8):
            return np.dtype(f"{dtype.kind}{dtype.itemsize // 2}")
        return np.dtype(np.float32) if dtype == np.float16 else dtype.newbyteorder("=")

    @contextlib.contextmanager
    def recording(self) -> Iterator["Tape"]:
        token = _CURRENT.set(self)
        try:
            # Constants are folded by NumPy, and a pass warns of nothing.
            with np.errstate(all="ignore"):
                yield self
        finally:
            _CURRENT.reset(token)


_CURRENT: Final[contextvars.ContextVar[Tape | None]] = contextvars.ContextVar("tape", default=None)


def current_tape() -> Tape:
    if (tape := _CURRENT.get()) is None:
        raise TypeError("a traced value was used after its fused function had returned")
    return tape


def is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def is_users(frame: FrameType) -> bool:
    return not is_library(frame.f_globals.get("__name__"))


def describe_line(filename: str, number: int | None) -> str:
    return f"{Path(filename).name}:{number}"


def users_line() -> str:
    frame = sys._getframe()
    while frame.f_back is not None and not is_users(frame):
        frame = frame.f_back
    return describe_line(frame.f_code.co_filename, frame.f_lineno)
