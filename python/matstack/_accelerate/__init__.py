"""`matstack.accelerate`, which puts matstack behind NumPy, SciPy, PyTorch and JAX."""

import contextlib
import functools
import importlib
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Final

from matstack import _native
from matstack._accelerate.report import Report, recording
from matstack._imports import once_imported

# By the module that a program imports, the library's name and our module for it.
_OPTIONAL: Final = {
    "scipy.linalg": ("SciPy", "scipy_linalg"),
    "torch": ("PyTorch", "torch_linalg"),
    "jax": ("JAX", "jax_linalg"),
}

# Re-entrant, because a signal handler may open a block of its own.
_lock = threading.RLock()
# For each open block, whether it takes everything.
_open_blocks: list[bool] = []
_undo = contextlib.ExitStack()


@contextlib.contextmanager
def accelerate(*, everything: bool = False) -> Iterator[Report]:
    """Run the linear algebra of NumPy, SciPy, PyTorch and JAX on matstack, where that is quicker.

    Those libraries keep their own signatures, result types, errors and gradients. They also keep
    each call that they are as quick at, and each matrix that fails or comes near to it. All threads
    are affected until the `with` block ends, and so are Python processes that start in it. Blocks
    may nest.

    Args:
        everything: Take every call that matstack covers, even where it is slower. It is for tests.

    Yields:
        A report. Its `taken` and `declined` count, by function, the calls that ran on matstack and
        those that went to the library. Printed, it also gives their shapes, times and reasons.
    """
    global _undo
    if not isinstance(everything, bool):
        raise TypeError(f"accelerate: everything must be True or False, got {everything!r}")
    with _lock:
        if not _open_blocks:
            _undo = _install()
        _open_blocks.append(everything)
        _native.take_everything(any(_open_blocks))
    try:
        with recording() as report:
            yield report
    finally:
        with _lock:
            _open_blocks.remove(everything)
            _native.take_everything(any(_open_blocks))
            if not _open_blocks:
                _undo.close()


def _install() -> contextlib.ExitStack:
    from matstack._accelerate import numpy_linalg, workers

    _native.clear_tally()
    with contextlib.ExitStack() as undo:
        undo.enter_context(numpy_linalg.replaced())
        for name in _OPTIONAL:
            undo.enter_context(once_imported(name, functools.partial(_replaced, name)))
        undo.enter_context(workers.covered())
        return undo.pop_all()


def _replaced(name: str) -> contextlib.AbstractContextManager[None]:
    title, ours = _OPTIONAL[name]
    try:
        module = importlib.import_module(f"{__name__}.{ours}")
    except ImportError as error:
        version = sys.modules[name.partition(".")[0]].__version__
        message = f"matstack cannot accelerate {title} {version}: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return contextlib.nullcontext()
    replaced: contextlib.AbstractContextManager[None] = module.replaced()
    return replaced
