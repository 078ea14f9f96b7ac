"""Process-wide settings, and what this build can do."""

import operator
import os
import sys
from typing import Any, Literal, overload

from matstack import _native

_MAX_C_INT = 2**31 - 1

# Whether the user named a count, which then overrides an array library's own setting.
threads_are_chosen = bool(os.environ.get("MATSTACK_NUM_THREADS"))


def _is_started_by_multiprocessing() -> bool:
    # A spawned child has its name before it imports anything, and a parent_process() only later.
    process = sys.modules.get("multiprocessing.process")
    return process is not None and process.current_process().name != "MainProcess"


def _note_fork() -> None:
    global may_be_loader_worker
    may_be_loader_worker = True


# Spares the calls of a main process the cost of `follow_loader_worker`.
may_be_loader_worker = _is_started_by_multiprocessing()
os.register_at_fork(after_in_child=_note_fork)


def follow_loader_worker() -> None:
    """In a worker of PyTorch's DataLoader, take the thread count that it gave to PyTorch."""
    global may_be_loader_worker
    get_worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    if get_worker_info is None or get_worker_info() is None:
        return
    may_be_loader_worker = False
    if not threads_are_chosen:
        _native.set_num_threads(sys.modules["torch"].get_num_threads())


def set_num_threads(n: int, /) -> None:
    """Set the most CPU threads that a call uses.

    The default is the MATSTACK_NUM_THREADS environment variable. Without either, calls on PyTorch
    tensors or in a DataLoader's workers follow `torch.get_num_threads()`. Others follow
    OMP_NUM_THREADS, or else use the processors available.

    Args:
        n: At least 1. It holds for the whole process.
    """
    global threads_are_chosen
    try:
        count = operator.index(n)
    except TypeError:
        raise TypeError(f"set_num_threads: n must be an integer, got {n!r}") from None
    if not 1 <= count <= _MAX_C_INT:
        raise ValueError(f"set_num_threads: n must be from 1 to {_MAX_C_INT}, got {count}")
    _native.set_num_threads(count)
    threads_are_chosen = True


def get_include() -> str:
    """Return the folder that holds `matstack/device.h`, for a compiler's `-I`."""
    return os.path.join(os.path.dirname(_native.__file__), "_include")


def get_num_threads() -> int:
    """Return the most CPU threads that a call uses."""
    if may_be_loader_worker:
        follow_loader_worker()
    return _native.get_num_threads()


@overload
def show_config(*, mode: Literal["stdout"] = ...) -> None: ...
@overload
def show_config(*, mode: Literal["dicts"]) -> dict[str, Any]: ...
def show_config(*, mode: str = "stdout") -> dict[str, Any] | None:
    """Print what this build can do or, with `mode="dicts"`, return it.

    The keys are "version", "instruction_set" (the CPU kernels in use), "instruction_sets" (all
    that this processor can run), "threads", "cuda" (whether it has the CUDA back end) and
    "cuda_devices".
    """
    if mode not in ("stdout", "dicts"):
        raise ValueError(f"show_config: mode must be 'stdout' or 'dicts', got {mode!r}")
    facts = _native.describe_build()
    facts["threads"] = get_num_threads()
    if mode == "dicts":
        return facts
    cuda = f"built in, {facts['cuda_devices']} device(s)" if facts["cuda"] else "not built in"
    print(
        f"matstack {facts['version']}\n"
        f"CPU kernels: {facts['instruction_set']} (of {', '.join(facts['instruction_sets'])})\n"
        f"CPU threads: {facts['threads']}\n"
        f"CUDA: {cuda}"
    )
    return None
