"""Notices when something that a traced function reached by itself has changed."""

import functools
import operator
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Final

import numpy as np

from matstack._fusion.tape import is_library

_MOST_DEPTH: Final = 6
_MOST_ELEMENTS: Final = 64
_DATA: Final = (bool, int, float, complex, str, np.generic, type(None))


class Surroundings:
    """The data in a function's globals, closure and defaults, and in what those lead to.

    It follows functions, small containers, and the attributes that the code names. `arrays` are
    NumPy's that the trace took for constants, however it found them.
    """

    def __init__(self, function: object, arrays: Iterable[Any] = ()) -> None:
        self._slots: list[tuple[Callable[[], Any], Any]] = []
        self._contents: dict[int, tuple[Any, bytes]] = {}
        self._names: set[str] = set()
        self._seen: set[tuple[int, int]] = set()
        self._visit(function, _MOST_DEPTH)
        for array in arrays:
            self._visit(array, 1)
        self.is_empty = not self._slots and not self._contents

    def have_changed(self) -> bool:
        try:
            for read, value in self._slots:
                if read() is not value:
                    return True
        except (LookupError, ValueError):
            return True
        return any(array.tobytes() != contents for array, contents in self._contents.values())

    def _watch(self, read: Callable[[], Any], depth: int) -> None:
        try:
            value = read()
        except (LookupError, ValueError):
            return
        owner = (
            value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        )
        if isinstance(value, (*_DATA, np.ndarray)) or not (is_library(owner) and _is_code(value)):
            self._slots.append((read, value))
            self._visit(value, depth - 1)

    def _watch_items(self, container: Any, keys: Iterable[Any], depth: int) -> None:
        for key in keys:
            self._watch(functools.partial(operator.getitem, container, key), depth)

    def _visit(self, value: Any, depth: int) -> None:
        # An object is worth another look once more names are known.
        mark = id(value), len(self._names)
        if depth <= 0 or isinstance(value, _DATA) or mark in self._seen:
            return
        self._seen.add(mark)
        if isinstance(value, np.ndarray):
            self._contents[id(value)] = value, value.tobytes()
        elif isinstance(value, FunctionType):
            self._visit_function(value, depth)
        elif isinstance(value, MethodType):
            self._visit(value.__func__, depth)
            self._visit(value.__self__, depth)
        elif isinstance(value, functools.partial):
            for part in (value.func, *value.args, *value.keywords.values()):
                self._visit(part, depth)
        elif isinstance(value, (tuple, list, dict)):
            if len(value) <= _MOST_ELEMENTS:
                keys = list(value) if isinstance(value, dict) else range(len(value))
                self._watch_items(value, keys, depth)
        elif hasattr(value, "__dict__"):
            self._visit(vars(value).get("__wrapped__"), depth)
            if not isinstance(value, (type, ModuleType)):
                for name in sorted({"__call__", *self._names}):
                    self._visit(vars(type(value)).get(name), depth - 1)
            self._watch_items(vars(value), self._names & vars(value).keys(), depth)

    def _visit_function(self, function: FunctionType, depth: int) -> None:
        if is_library(function.__module__):
            return
        names = _names_in(function.__code__)
        self._names |= names
        self._watch_items(function.__globals__, names & function.__globals__.keys(), depth)
        for cell in function.__closure__ or ():
            self._watch(functools.partial(getattr, cell, "cell_contents"), depth)
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self._visit(default, depth)


def _is_code(value: object) -> bool:
    return isinstance(value, (FunctionType, ModuleType, type))


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
