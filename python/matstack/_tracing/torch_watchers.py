"""The one place that says whether PyTorch must see a call, or its tensors' memory may be used."""

from collections.abc import Iterable, Sequence
from typing import Final

import torch
from torch import Tensor

from matstack._adapters import torch_internals
from matstack._adapters.torch_internals import (
    FORWARD_MODE,
    are_transforms_active,
    count_dispatch_modes,
    is_jit_tracing,
)

# A tracer must see every operation: a torch.func transform, a dispatch mode such as make_fx's,
# torch.jit.trace or forward mode. Autograd must see only those on tensors that require grad.
NOBODY: Final = 0
AUTOGRAD: Final = 1
TRACER: Final = 2


def watcher_of(values: Iterable[object]) -> int:
    """Every call on tensors asks this, so it looks no closer at them than it must."""
    if (
        are_transforms_active()
        or count_dispatch_modes()
        or is_jit_tracing()
        or FORWARD_MODE._current_level >= 0
    ):
        return TRACER
    for value in values:
        if getattr(value, "requires_grad", False):
            return AUTOGRAD if torch.is_grad_enabled() else NOBODY
    return NOBODY


def is_watched(x: Tensor) -> bool:
    """Also true of a tensor whose values only PyTorch can reach."""
    return bool(
        watcher_of((x,))
        or x.is_meta
        or type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__
        or torch_internals.is_transformed(x)
        or torch_internals.is_legacy_batched(x)
    )


def needs_gradient(x: Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()


def is_differentiated(tensors: Sequence[Tensor], transforms: Sequence[str]) -> bool:
    """In either mode, by autograd or by one of these transforms of torch.func."""
    if FORWARD_MODE._current_level >= 0 and torch_internals.is_forward_mode_enabled():
        return True
    if not torch.is_grad_enabled():
        return False
    is_transformed = "Grad" in transforms or "Jvp" in transforms
    return is_transformed or any(map(torch_internals.requires_grad, tensors))


def has_values(x: Tensor) -> bool:
    """Whether Python may branch on a tensor. Derivatives do not forbid that."""
    if are_transforms_active() or count_dispatch_modes() or is_jit_tracing():
        return False
    return type(x) is Tensor and not x.is_meta and not torch_internals.is_legacy_batched(x)
