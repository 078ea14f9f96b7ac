"""Process-wide settings, and what this build can do."""

import operator
import os
from typing import Any, Literal, overload

from matstack import _native

_MAX_C_INT = 2**31 - 1

# Whether the user named a count, which then overrides an array library's own setting.
threads_are_chosen = bool(os.environ.get("MATSTACK_NUM_THREADS"))


def set_num_threads(n: int, /) -> None:
    """Set the most CPU threads that a call uses.

    The default is the MATSTACK_NUM_THREADS environment variable. Without either, calls on PyTorch
    tensors follow `torch.get_num_threads()`, and others use the processors available.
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


def get_num_threads() -> int:
    """Return the most CPU threads that a call uses."""
    return _native.get_num_threads()


@overload
def show_config(*, mode: Literal["stdout"] = ...) -> None: ...
@overload
def show_config(*, mode: Literal["dicts"]) -> dict[str, Any]: ...
def show_config(*, mode: str = "stdout") -> dict[str, Any] | None:
    """Print what this build can do or, with `mode="dicts"`, return it.

    The keys are "version", "instruction_set" (the CPU kernels in use), "instruction_sets" (all
    that this processor can run), "threads", "cuda" (whether it was built in) and "cuda_devices".
    """
    if mode not in ("stdout", "dicts"):
        raise ValueError(f"show_config: mode must be 'stdout' or 'dicts', got {mode!r}")
    facts = _native.describe_build()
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
