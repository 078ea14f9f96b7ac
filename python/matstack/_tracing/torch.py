"""Calls on tensors that autograd, a transform or a compiler is watching."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

import torch

from matstack import _native
from matstack._adapters import torch_internals
from matstack._adapters.base import INDEX_RANGE, require_integers, type_name
from matstack._adapters.torch import TO_TORCH, adopt_tensor
from matstack._specs import ON_COLUMNS, BoundOperation
from matstack._tracing import torch_autograd, torch_operator
from matstack._tracing.framework import Framework, bind
from matstack._tracing.shapes import ResultTypes
from matstack._tracing.torch_watchers import (
    AUTOGRAD,
    NOBODY,
    is_watched,
    needs_gradient,
    watcher_of,
)
from matstack._types import DType

_NO_GRADIENT_FOR_OUT: Final = "derivatives cannot pass through out=. Use the function's result"
_EXACT_CLASSES: Final = (torch.Tensor, torch.nn.Parameter)
_WORKING_TYPES: Final = (torch.float32, torch.float64, torch.complex64, torch.complex128)


def run_if_simple(
    function: str, arrays: tuple[Any, ...], options: Mapping[str, object], report: int, out: object
) -> tuple[list[torch.Tensor], torch.Tensor | None, str | None] | None:
    """Return None if an array needs converting, or more than autograd is watching."""
    watcher = watcher_of(arrays if out is None else (*arrays, out))
    if watcher == NOBODY:
        return _native.run_if_plain(function, arrays, options, report, out)
    if watcher != AUTOGRAD or out is not None or not _are_matrices_of_one_type(arrays):
        return None
    if function in ON_COLUMNS:
        return None
    call = torch_operator.TorchCall(bind(function, options), report, function)
    *results, status = torch_autograd.differentiate(call, arrays, transformed=False)
    return results, status, None


def _are_matrices_of_one_type(arrays: tuple[Any, ...]) -> bool:
    dtype = arrays[0].dtype
    for x in arrays:
        if type(x) not in _EXACT_CLASSES or x.dtype is not dtype or x.layout is not torch.strided:
            return False
        if x.is_nested or x.ndim < 2 or torch_internals.is_legacy_batched(x):
            return False
    return dtype in _WORKING_TYPES


def torch_if_watching(x: torch.Tensor) -> "Torch | None":
    """Return None if an adapter may use the tensor's memory."""
    return Torch(x.device) if is_watched(x) else None


class Torch(torch_autograd.TorchAlgebra, Framework):
    """Serves one call. Lists are put on `device`."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def adopt(self, value: object) -> tuple[torch.Tensor, DType]:
        return adopt_tensor(value, self._device)

    def read(self, array: torch.Tensor, dtype: DType) -> torch.Tensor:
        wanted = TO_TORCH[dtype]
        return array if array.dtype is wanted else array.to(wanted)

    def read_indices(self, value: object) -> torch.Tensor:
        tensor, dtype = self.adopt(value)
        require_integers(dtype)
        return tensor if tensor.dtype is torch.int32 else tensor.long().clamp(*INDEX_RANGE).int()

    def write(self, out: object) -> torch.Tensor:
        if not isinstance(out, torch.Tensor):
            raise TypeError(f"expected a PyTorch tensor like the inputs, got {type_name(out)}")
        if needs_gradient(out):
            raise RuntimeError(f"it requires grad, but {_NO_GRADIENT_FOR_OUT}")
        return out

    def store(self, function: str, out: torch.Tensor, result: torch.Tensor) -> None:
        if needs_gradient(result):
            raise RuntimeError(f"{function}: an input requires grad, but {_NO_GRADIENT_FOR_OUT}")
        if out.dtype != result.dtype:
            raise TypeError(f"{function}: out has type {out.dtype}, expected {result.dtype}")
        if out.shape != result.shape:
            shapes = f"{tuple(out.shape)}, expected {tuple(result.shape)}"
            raise ValueError(f"{function}: out has shape {shapes}")
        if out.device != result.device:
            raise ValueError(f"{function}: out is on {out.device}, expected {result.device}")
        super().store(function, out, result)

    def join(self, real: torch.Tensor, imag: torch.Tensor) -> torch.Tensor:
        return torch.complex(real, imag)

    def result_types(
        self, operation: BoundOperation, arrays: Sequence[torch.Tensor]
    ) -> ResultTypes:
        return torch_operator.result_types(operation, arrays)

    def run(
        self, operation: BoundOperation, arrays: Sequence[torch.Tensor], report: int
    ) -> torch_operator.Outputs:
        return torch_autograd.run(
            torch_operator.TorchCall(operation, report, operation.function), arrays
        )
