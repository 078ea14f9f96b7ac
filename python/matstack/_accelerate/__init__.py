"""`matstack.accelerate`, which puts matstack behind numpy.linalg and torch.linalg."""

import contextlib
import sys
import threading
import warnings
from collections.abc import Iterator

from matstack._accelerate.report import Report, recording
from matstack._imports import once_imported

# Re-entrant, because a signal handler may open a block of its own.
_lock = threading.RLock()
_open_blocks = 0
_undo = contextlib.ExitStack()


@contextlib.contextmanager
def accelerate() -> Iterator[Report]:
    """Run `numpy.linalg` and `torch.linalg` on matstack, until the `with` block ends.

    Those libraries keep their own signatures, result types, errors and gradients, and get back any
    call that matstack does not cover. All threads are affected, and blocks may nest.

    Yields:
        A report. Its `taken` and `declined` count, by function, the calls that ran on matstack and
        those that went to the original. Printed, it is a table of both.
    """
    global _open_blocks, _undo
    with _lock:
        if _open_blocks == 0:
            _undo = _install()
        _open_blocks += 1
    try:
        with recording() as report:
            yield report
    finally:
        with _lock:
            _open_blocks -= 1
            if _open_blocks == 0:
                _undo.close()


def _install() -> contextlib.ExitStack:
    from matstack._accelerate import numpy_linalg

    with contextlib.ExitStack() as undo:
        undo.enter_context(numpy_linalg.replaced())
        undo.enter_context(once_imported("torch", _torch_linalg_replaced))
        return undo.pop_all()


def _torch_linalg_replaced() -> contextlib.AbstractContextManager[None]:
    torch = sys.modules["torch"]
    try:
        if not hasattr(getattr(torch, "library", None), "get_kernel"):
            raise ImportError("it needs 2.9 or newer")
        from matstack._accelerate import torch_linalg
    except ImportError as error:
        message = f"matstack cannot accelerate PyTorch {torch.__version__}: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return contextlib.nullcontext()
    return torch_linalg.replaced()
