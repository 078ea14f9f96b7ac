"""What a ragged batch needs of its flat array, in NumPy, PyTorch or CuPy."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from matstack._adapters import adapter_for, is_from
from matstack._adapters.base import Adapter, type_name
from matstack._native import RaggedLayout
from matstack._types import Array

Integers: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]


def is_tensor(value: object) -> bool:
    return is_from(type(value), "torch", "Tensor")


def is_watched(value: object) -> bool:
    """Whether autograd or one of PyTorch's transforms must see what is done with a value."""
    if not is_tensor(value):
        return False
    from matstack._tracing.torch import torch_if_watching

    return torch_if_watching(value) is not None  # type: ignore[arg-type]


def adapter_of(values: Sequence[object]) -> Adapter:
    """Refuse the libraries whose arrays cannot be cut into views."""
    for kind in {type(value) for value in values}:
        libraries = (("numpy", "ndarray"), ("torch", "Tensor"), ("cupy", "ndarray"))
        if hasattr(kind, "__dlpack__") and not any(is_from(kind, *each) for each in libraries):
            stranger = type_name(next(value for value in values if type(value) is kind))
            raise TypeError(f"Ragged: expected NumPy, PyTorch or CuPy arrays, got {stranger}")
    return adapter_for(values)


def adopt(adapter: Adapter, value: object, name: str) -> Array:
    """Accept a value as the adapter's kind of array, and put a name to any complaint."""
    try:
        return adapter.adopt(value)[0]
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name}: {error}") from None


def join(arrays: Iterable[Array]) -> Array:
    """Put the elements of one or more arrays end to end."""
    flat = [array.reshape(-1) for array in arrays]
    return sys.modules["torch"].cat(flat) if is_tensor(flat[0]) else np.concatenate(flat)


def offsets_and_shapes(layout: RaggedLayout) -> tuple[Integers, Integers]:
    rows = np.frombuffer(layout.rows(), np.int64).reshape(layout.members, 1 + layout.rank)
    return rows[:, 0], rows[:, 1:]


def in_order(data: Array, layout: RaggedLayout, order: Integers | slice) -> Array:
    """Put members end to end by the library's own indexing, which autograd can follow."""
    offsets, shapes = offsets_and_shapes(layout)
    sizes = shapes.prod(axis=1)[order]
    shifts = offsets[order] - (np.cumsum(sizes) - sizes)
    if not is_tensor(data):
        return data[np.repeat(shifts, sizes) + np.arange(layout.elements)]
    if not shifts[sizes > 0].any():
        return data.clone()
    torch = sys.modules["torch"]
    moves, counts = (torch.tensor(each, device=data.device) for each in (shifts, sizes))
    index = moves.repeat_interleave(counts, output_size=layout.elements)
    return data.index_select(0, index + torch.arange(layout.elements, device=data.device))
