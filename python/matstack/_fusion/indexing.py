"""Constant indices and slices of traced values."""

import math
import operator
from typing import Any

import numpy as np

from matstack._fusion.values import Value, move, refuse_batch, reshaped, taken
from matstack._types import Array


def get_item(x: Value, key: Any) -> Array:
    parts = [_plain(part) for part in (key if isinstance(key, tuple) else (key,))]
    ellipses = [i for i, part in enumerate(parts) if part is Ellipsis]
    used = sum(map(_axes_used, parts))
    if used > x.ndim or len(ellipses) > 1:
        raise IndexError(f"too many indices for shape {x.shape}")
    at = ellipses[0] if ellipses else len(parts)
    parts[at : at + 1] = [slice(None)] * (x.ndim - used)
    if not all(isinstance(part, slice) and part == slice(None) for part in parts[: x.batch_rank]):
        refuse_batch(f"this index of shape {x.shape}")
    parts = parts[x.batch_rank :]
    is_basic = not any(
        isinstance(part, np.ndarray) or (isinstance(part, slice) and (part.step or 1) < 0)
        for part in parts
    )
    return _sliced(x, parts) if is_basic else _picked(x, parts)


def _plain(part: Any) -> Any:
    if isinstance(part, Value) and part.is_constant:
        part = part.entry.constant()
    if isinstance(part, Value):
        raise TypeError("an index must be a constant. Use where to choose by values")
    if part is None or part is Ellipsis:
        return part
    if isinstance(part, slice):
        bounds = (part.start, part.stop, part.step)
        return slice(*(None if bound is None else operator.index(bound) for bound in bounds))
    array = np.asarray(part.tolist() if hasattr(part, "tolist") else part)
    return operator.index(part) if array.ndim == 0 else array


def _axes_used(part: Any) -> int:
    if isinstance(part, np.ndarray) and part.dtype == bool:
        return int(part.ndim)
    return int(part is not None and part is not Ellipsis)


def _sliced(x: Value, parts: list[Any]) -> Array:
    """It needs no table of positions, so it suits matrices of any size."""
    extents, ranges, shape = iter(x.core), [], []
    for part in parts:
        if part is None:
            shape.append(1)
            continue
        extent = next(extents)
        if isinstance(part, slice):
            ranges.append(range(extent)[part])
            shape.append(len(ranges[-1]))
        elif -extent <= part < extent:
            ranges.append(range(part % extent, part % extent + 1))
        else:
            raise IndexError(f"index {part} is out of range for shape {x.shape}")
    if (kept := tuple(map(len, ranges))) != x.core:
        x = move("slice", (x,), [(each.start, each.stop, each.step) for each in ranges], kept)
    return reshaped(x, tuple(shape))


def _picked(x: Value, parts: list[Any]) -> Array:
    size = math.prod(x.core)
    if not x.batch_rank:
        return taken(x, np.arange(size).reshape(x.core)[tuple(parts)])
    # Arrays of indices that stand apart send their axes to the front, which two members show.
    both = np.arange(2 * size).reshape(2, *x.core)[:, *parts]
    if len(both) != 2 or not np.array_equal(both[1], both[0] + size):
        refuse_batch(f"this index of shape {x.shape}")
    return taken(x, both[0])
