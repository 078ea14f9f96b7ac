"""Calls on tensors that autograd, a transform or a compiler is watching."""

from collections.abc import Sequence
from typing import Final

import torch

from matstack._adapters import torch_internals
from matstack._adapters.base import INDEX_RANGE, require_integers, type_name
from matstack._adapters.torch import TO_TORCH, adopt_tensor
from matstack._derivatives.algebra import Operation
from matstack._tracing import torch_autograd, torch_operator
from matstack._tracing.framework import Framework
from matstack._tracing.signatures import Signature
from matstack._types import DType

_NO_GRADIENT_FOR_OUT: Final = "derivatives cannot pass through out=. Use the function's result"


def torch_if_watching(x: torch.Tensor) -> "Torch | None":
    """Return None if the tensor's memory can be used behind PyTorch's back."""
    watched = (
        _needs_gradient(x)
        or torch_internals.may_have_dual_tensors()
        or any(test() for test in torch_internals.TRACING_TESTS)
        or x.is_meta
        or type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        or torch_internals.is_transformed(x)
        or torch_internals.is_legacy_batched(x)
    )
    return Torch(x.device) if watched else None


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
        if _needs_gradient(out):
            raise RuntimeError(f"it requires grad, but {_NO_GRADIENT_FOR_OUT}")
        return out

    def store(self, function: str, out: torch.Tensor, result: torch.Tensor) -> None:
        if _needs_gradient(result):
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

    def signature(self, operation: Operation, arrays: Sequence[torch.Tensor]) -> Signature:
        return torch_operator.signature(operation, arrays)

    def run(
        self, operation: Operation, arrays: Sequence[torch.Tensor], report: int
    ) -> torch_operator.Outputs:
        return torch_autograd.run(
            torch_operator.Call(operation, report, operation.function), arrays
        )


def _needs_gradient(x: torch.Tensor) -> bool:
    return x.requires_grad and torch.is_grad_enabled()
