"""Tells a signal handler's exception, which can appear on any line, from that line's own."""

import itertools
import signal
import traceback
from types import FrameType


def is_from_signal_handler(error: BaseException) -> bool:
    """Code that catches an error to decline or reword a call must let such a one pass."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(
        _was_handed(frame, caller) or _is_installed(frame)
        for caller, frame in itertools.pairwise(frames)
        if not frame.f_globals.get("__name__", "").startswith("matstack.")
    )


def _was_handed(frame: FrameType, caller: FrameType) -> bool:
    """Python passes a handler the frame that it interrupts, perhaps among its `*args`."""
    groups = (x if type(x) is tuple else (x,) for x in frame.f_locals.values())
    return any(x is caller for group in groups for x in group)


def _is_installed(frame: FrameType) -> bool:
    """Finds a handler that has deleted its unused arguments."""
    handlers = map(signal.getsignal, signal.valid_signals())
    return any(getattr(handler, "__code__", None) is frame.f_code for handler in handlers)
