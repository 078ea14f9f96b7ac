"""Waits for a program to import a library, so that matstack need not import it first."""

import contextlib
import importlib.util
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


@contextlib.contextmanager
def once_imported(
    name: str, make_context: Callable[[], contextlib.AbstractContextManager[None]]
) -> Iterator[None]:
    """Enter `make_context()` as soon as a module is loaded, and leave it when this block ends."""
    with contextlib.ExitStack() as undo:
        if sys.modules.get(name) is not None:
            undo.enter_context(make_context())
        else:
            watcher = _Watcher(name, lambda: undo.enter_context(make_context()))
            sys.meta_path.insert(0, watcher)
            undo.callback(sys.meta_path.remove, watcher)
        yield


class _Watcher:
    """A finder that lets the other finders do the work, and wraps the loader that they choose."""

    def __init__(self, name: str, on_import: Callable[[], None]) -> None:
        self._name = name
        self._on_import = on_import
        self._is_searching = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is None or spec.origin is None:
            return None
        spec.loader = _Loader(spec.loader, self._loaded)
        return spec  # type: ignore[no-any-return]

    def _loaded(self) -> None:
        # A program may keep a spec, and load it after the block has ended.
        if self in sys.meta_path:
            self._on_import()


class _Loader:
    def __init__(self, loader: Any, on_import: Callable[[], None]) -> None:
        self._loader = loader
        self._on_import = on_import

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._on_import()
