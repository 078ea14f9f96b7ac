"""PyTorch's private names, each with a substitute in case a version drops it.

A substitute errs towards saying that PyTorch is watching. That sends a call through its public
interfaces, which is slower but right.
"""

import contextlib
import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Final

import torch
from torch.autograd import forward_ad

from matstack._versions import require_supported

require_supported(torch)


def find(path: str, substitute: Any = None) -> Any:
    """Look up a dotted name below `torch`."""
    try:
        return functools.reduce(getattr, path.split("."), torch)
    except AttributeError:
        return substitute


def _yes(*_: object) -> bool:
    return True


def _no(*_: object) -> bool:
    return False


# What torch.compile's code allocates with, in half the time of torch.empty.
EMPTY_ON_CPU: Final = find("_C._dynamo.guards._empty_strided_cpu")
EMPTY_ON_CURRENT_GPU: Final = find("_C._dynamo.guards._empty_strided_cuda")

are_transforms_active: Final = find("_C._are_functorch_transforms_active", _yes)
count_dispatch_modes: Final = find("_C._len_torch_dispatch_stack", _yes)
is_jit_tracing: Final = find("_C._is_tracing", _yes)
is_transformed: Final = find("_C._functorch.is_functorch_wrapped_tensor", _yes)
# These kinds of tensor have no memory, so one that goes unnoticed is refused.
is_legacy_batched: Final = find("_C._functorch.is_legacy_batchedtensor", _no)
is_zero_tensor: Final = find("Tensor._is_zerotensor", _no)

# Takes a GPU's index. The object from torch.cuda.current_stream() costs as much as a launch.
current_stream: Final[Callable[[int], int]] = find(
    "_C._cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
)

# Dual tensors may exist if its `_current_level` is 0 or more.
FORWARD_MODE: Final[Any] = (
    forward_ad if hasattr(forward_ad, "_current_level") else SimpleNamespace(_current_level=0)
)
is_forward_mode_enabled: Final = find("_C._is_fwd_grad_enabled", _yes)
# Under torch.func, even a new tensor is a wrapper with no memory.
below_transforms: Final = find("_C._DisableFuncTorch", contextlib.nullcontext)
below_autograd: Final = find("_C._AutoDispatchBelowAutograd")

# Whether python/src/torch_tensor.cpp has the names that it reads by itself.
SUITS_NATIVE_PATH: Final = is_zero_tensor is not _no
# Whether an operator can have a kernel for autograd that does not call itself without end.
SUITS_AUTOGRAD_KERNEL: Final = below_autograd is not None and is_forward_mode_enabled is not _yes


def forward_mode_enabled() -> contextlib.AbstractContextManager[None]:
    if not hasattr(forward_ad, "_set_fwd_grad_enabled"):
        raise RuntimeError(f"matstack has no forward mode with PyTorch {torch.__version__}")
    return forward_ad._set_fwd_grad_enabled(True)


_interpreters: Final = find("_C._functorch.get_interpreter_stack")
_is_mapped: Final = find("_C._functorch.is_batchedtensor")
_unwrapped: Final = find("_C._functorch.get_unwrapped")
_SEES_TRANSFORMS: Final = all(
    (_interpreters, _is_mapped, _unwrapped, find("_C._functorch.CInterpreter.key"))
)


def possible_transforms() -> list[str]:
    """Name the transforms of torch.func that may be active."""
    if not _SEES_TRANSFORMS:
        return ["Grad", "Jvp", "Vmap"]
    return [level.key().name for level in _interpreters() or ()]


def requires_grad(x: torch.Tensor) -> bool:
    """Look beneath vmap's wrappers, which always say no."""
    while _SEES_TRANSFORMS and _is_mapped(x):
        x = _unwrapped(x)
    return x.requires_grad
