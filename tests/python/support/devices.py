"""Tests build and judge NumPy arrays. A device carries them to the library and back."""

import functools
import importlib.util

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import matstack as ms


@functools.cache
def why_no_cuda():
    """None where the CUDA tests can run."""
    if not ms.show_config(mode="dicts")["cuda"]:
        return "matstack was built without CUDA"
    if importlib.util.find_spec("torch") is None:
        return "torch is not installed"
    import torch

    return None if torch.cuda.is_available() else "torch finds no GPU"


# JAX polls its streams from a thread of its own. That would spoil a global capture, and JAX too.
CAPTURE_MODE = "thread_local"


def map_arrays(function, value):
    """Applies `function` to the arrays in nested tuples, and keeps the tuples' types."""
    if isinstance(value, tuple):
        items = [map_arrays(function, item) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return function(value)


def arrays_in(value):
    if isinstance(value, tuple):
        return [array for item in value for array in arrays_in(item)]
    return [value]


class Device:
    def put(self, value):
        return map_arrays(self._put, value)

    def get(self, value):
        """Also checks that each array is of this device's kind."""
        return map_arrays(self._get, value)

    def call(self, function, *arguments, **options):
        """Runs `function` here on NumPy arguments, and checks that it leaves them unchanged."""
        placed = self.put(arguments)
        inputs = [
            (there, here.tobytes())
            for here, there in zip(arrays_in(arguments), arrays_in(placed), strict=True)
            if isinstance(here, np.ndarray)
        ]
        result = function(*placed, **{name: self.put(value) for name, value in options.items()})
        unchanged = all(self.get(there).tobytes() == before for there, before in inputs)
        assert unchanged, "an input was changed"
        return self.get(result)


class NumpyDevice(Device):
    is_cuda = False

    def _put(self, value):
        return value

    def _get(self, value):
        assert isinstance(value, np.ndarray | np.generic)
        return np.asarray(value)


class TorchDevice(Device):
    def __init__(self, name):
        import torch

        self.torch = torch
        self.name = name
        self.is_cuda = name == "cuda"

    def _put(self, value):
        """Keeps the strides and the offset from a 16-byte boundary, which pick the GPU's loads."""
        if not isinstance(value, np.ndarray):
            return value
        if value.size == 0:
            return self.torch.from_numpy(np.empty(value.shape, value.dtype)).to(self.name)
        if any(stride < 0 for stride in value.strides):
            pytest.skip("torch has no negative strides")
        strides = [stride // value.itemsize for stride in value.strides]
        span = 1 + sum((n - 1) * stride for n, stride in zip(value.shape, strides, strict=True))
        offset = value.ctypes.data % 16 // value.itemsize
        memory = np.zeros(offset + span, value.dtype)
        memory[offset:] = as_strided(value, (span,), (value.itemsize,))
        return self.torch.from_numpy(memory).to(self.name).as_strided(value.shape, strides, offset)

    def _get(self, value):
        assert isinstance(value, self.torch.Tensor)
        assert value.device.type == self.name
        return value.numpy(force=True)
