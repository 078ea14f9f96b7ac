"""Stops the calls of daemon threads, between the last exit handler and the interpreter's end."""

import atexit
import sys
import threading
import time
from typing import Final

from matstack import _native

# A thread between two of our calls may be inside PyTorch or JAX, which abort if Python ends it
# there. This is its time to reach the next call, and stop.
_GRACE_SECONDS: Final = 0.2


class _AfterExitHandlers:
    """Acts when atexit drops it. Any handler may still be waiting for a daemon thread's work."""

    def __call__(self) -> None:
        pass

    def __del__(self) -> None:
        # With Python code above, this is a program clearing its handlers, as multiprocessing does.
        if sys._getframe().f_back is not None:
            return
        _native.stop_other_threads()
        if threading.active_count() > 1 and ("torch" in sys.modules or "jax" in sys.modules):
            time.sleep(_GRACE_SECONDS)


def stop_daemon_threads_at_exit() -> None:
    atexit.register(_AfterExitHandlers())
