"""PyTorch tensors, on the CPU and on CUDA.

Once this module is imported, python/src/torch_tensor.cpp takes the calls on plain tensors. It uses
`torch`, `torch_internals` and the public names that are defined here.
"""

import sys
from typing import Final

import numpy as np
import torch

from matstack import _config, _native
from matstack._adapters import torch_internals
from matstack._adapters.base import (
    INDEX_RANGE,
    INT32,
    Adapter,
    require_integers,
    type_name,
    without_repeats,
)
from matstack._adapters.numpy import PLAIN_VALUES, to_ndarray
from matstack._native import Handle
from matstack._signals import is_from_signal_handler
from matstack._types import DType, Shape

_SHARED_TYPES: Final = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)
TO_TORCH: Final = {np.dtype(name): getattr(torch, name) for name in _SHARED_TYPES}
TO_NUMPY: Final = {ours: theirs for theirs, ours in TO_TORCH.items()}
_PROMOTED_AS: Final = {
    **TO_NUMPY,
    torch.bfloat16: np.dtype(np.float32),
    torch.complex32: np.dtype(np.complex64),
}


def thread_limit() -> int:
    """Follow PyTorch's thread count, unless the user gave matstack one."""
    return 0 if _config.threads_are_chosen else torch.get_num_threads()


class TorchAdapter(Adapter):
    """Works on the device of the call's first tensor, and on that device's current stream."""

    def __init__(self, first: torch.Tensor) -> None:
        self._device = first.device
        if first.is_cuda:
            self.stream = torch_internals.current_stream(self._device.index)
        else:
            self.threads = thread_limit()

    def adopt(self, value: object) -> tuple[torch.Tensor, DType]:
        tensor, dtype = adopt_tensor(value, self._device)
        _require_memory(tensor)
        return tensor, dtype

    def read(self, array: torch.Tensor, dtype: DType) -> Handle:
        wanted = TO_TORCH[dtype]
        if array.dtype is not wanted or not _memory_holds_values(array):
            distinct = without_repeats(array, array.stride())
            array = _empty(wanted, distinct.shape, array.device).copy_(distinct).expand(array.shape)
        return _borrow(array, dtype)

    def read_indices(self, value: object) -> Handle:
        tensor, dtype = self.adopt(value)
        require_integers(dtype)
        if dtype != INT32:
            tensor = tensor.long().clamp(*INDEX_RANGE)
        return self.read(tensor, INT32)

    def write(self, out: object) -> Handle:
        if not isinstance(out, torch.Tensor):
            raise TypeError(f"expected a PyTorch tensor like the inputs, got {type_name(out)}")
        _require_dense(out)
        _require_memory(out)
        if out.dtype not in TO_NUMPY:
            raise TypeError(f"expected the result's type, got {out.dtype}")
        if out.is_conj() or not _memory_holds_values(out):
            raise ValueError("expected an aligned tensor that is not lazily conjugated or negated")
        handle = _borrow(out, TO_NUMPY[out.dtype])
        # Lets autograd notice that a tensor which it saved has changed.
        torch.autograd.graph.increment_version(out)
        return handle

    def allocate(self, dtype: DType, shape: Shape) -> Handle:
        with torch_internals.below_transforms():
            return _borrow(_empty(TO_TORCH[dtype], shape, self._device), dtype)


def adopt_tensor(value: object, device: torch.device) -> tuple[torch.Tensor, DType]:
    """Accept a tensor, or put a plain value on `device`. Give the type to promote it by."""
    if isinstance(value, torch.Tensor):
        tensor = value
    elif isinstance(value, PLAIN_VALUES):
        tensor = torch.tensor(to_ndarray(value), device=device)
    else:
        raise TypeError(f"expected a PyTorch tensor like the others, got {type_name(value)}")
    _require_dense(tensor)
    dtype = _PROMOTED_AS.get(tensor.dtype)
    if dtype is None:
        raise TypeError(f"expected a floating, complex or integer type, got {tensor.dtype}")
    return tensor, dtype


def _empty(dtype: torch.dtype, shape: Shape, device: torch.device) -> torch.Tensor:
    try:
        return torch.empty(shape, dtype=dtype, device=device)
    except RuntimeError as error:
        # Only the CUDA allocator has an exception class for this.
        exhausted = isinstance(error, torch.cuda.OutOfMemoryError) or device.type == "cpu"
        if (exhausted or "overflow" in str(error)) and not is_from_signal_handler(error):
            raise MemoryError(str(error)) from error
        raise


def _require_memory(tensor: torch.Tensor) -> None:
    if not (tensor.is_cuda or tensor.is_cpu):
        raise ValueError(f"expected a tensor on the CPU or on CUDA, got one on {tensor.device}")


def _require_dense(tensor: torch.Tensor) -> None:
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise TypeError("expected a dense tensor, got a sparse or nested one")


def _memory_holds_values(tensor: torch.Tensor) -> bool:
    """Whether aligned loads find the tensor's values, or their conjugates."""
    if tensor.is_neg() or torch_internals.is_zero_tensor(tensor):
        return False
    return tensor.data_ptr() % min(tensor.element_size(), 8) == 0


def _borrow(tensor: torch.Tensor, dtype: DType) -> Handle:
    address = tensor.data_ptr()
    if not address and tensor.numel():
        raise TypeError(f"expected a tensor with memory of its own, got {type_name(tensor)}")
    return _native.borrow_memory(
        tensor, address, dtype, tensor.get_device(), tensor.shape, tensor.stride(), tensor.is_conj()
    )


if torch_internals.SUITS_NATIVE_PATH:
    _native.register_torch(sys.modules[__name__])
