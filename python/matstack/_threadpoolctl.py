"""Lets threadpoolctl list and limit matstack's threads, in a program that imports it."""

import contextlib
import os
import sys

from matstack import _config, _native
from matstack._imports import once_imported

_for_good = contextlib.ExitStack()

# While a limit is in force, the count before it, and whether the user had chosen that.
_before_limit: tuple[int, bool] | None = None


def register_once_imported() -> None:
    """Register a controller now, or else when the program imports threadpoolctl."""
    _for_good.enter_context(once_imported("threadpoolctl", _register))


def _set_limit(count: int) -> None:
    """Threadpoolctl lifts a limit by setting the old count. Tensors then follow PyTorch again."""
    global _before_limit
    before = _before_limit or (_config.get_num_threads(), _config.threads_are_chosen)
    _config.set_num_threads(max(count, 1))
    if count == before[0]:
        _config.threads_are_chosen, _before_limit = before[1], None
    else:
        _before_limit = before


def _register() -> contextlib.AbstractContextManager[None]:
    threadpoolctl = sys.modules["threadpoolctl"]
    # Earlier versions would take any library with the same file name for ours.
    if not hasattr(getattr(threadpoolctl, "OpenBLASController", None), "check_symbols"):
        return contextlib.nullcontext()

    class MatstackController(threadpoolctl.LibController):  # type: ignore[name-defined,misc]
        # So that a limit meant for linear algebra alone binds matstack too.
        user_api = "blas"
        internal_api = "matstack"
        filename_prefixes = (os.path.basename(_native.__file__).lower(),)
        check_symbols = ("matstack_thread_pool",)

        def get_num_threads(self) -> int:
            return _config.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            _set_limit(num_threads)

        def get_version(self) -> str:
            return _native.version

    threadpoolctl.register(MatstackController)
    return contextlib.nullcontext()
