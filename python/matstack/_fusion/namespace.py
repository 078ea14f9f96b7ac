"""What `x.__array_namespace__()` gives for a traced value.

It is the part of the Array API that works within one member. Axes may also be positional.
"""

import builtins
import functools
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from matstack._fusion import elementwise as _elementwise
from matstack._fusion import steps as _steps
from matstack._fusion import values as _values
from matstack._fusion.tape import current_tape as _current_tape
from matstack._fusion.values import lift as _lift
from matstack._specs import BoundOperation as _BoundOperation
from matstack._types import Array, DType, Shape

e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None
_TYPES = ("bool", "int32", "int64", "float32", "float64", "complex64", "complex128")
broadcast_shapes = np.broadcast_shapes


def __getattr__(name: str) -> Any:
    if name in _TYPES:
        return _library_type(np.dtype(name))
    if name in _elementwise.FUNCTIONS:
        return _elementwise.FUNCTIONS[name]
    raise AttributeError(f"{name} cannot be fused")


def _numpy_type(dtype: Any) -> DType:
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    return dtype.type if isinstance(dtype, _values.Value) else np.dtype(dtype)


def _library_type(dtype: DType) -> Any:
    is_torch = _current_tape().dialect.library == "torch"
    return getattr(sys.modules["torch"], dtype.name) if is_torch else dtype


def finfo(dtype: Any, /) -> Any:
    return np.finfo(_numpy_type(dtype))


def astype(x: Array, dtype: Any, /, *, copy: bool = True) -> Array:
    x, dtype = _lift(x), _numpy_type(dtype)
    if dtype.kind not in "biufc" or dtype == np.float16:
        raise TypeError(f"a cast to {dtype} cannot be fused")
    if dtype.kind != "c" and dtype.kind != "b":
        x = _elementwise.real(x)
    converted = _values.cast(x, dtype)
    return _values.like(converted, converted.sources)


def asarray(x: Array, /, dtype: Any = None, *, device: object = None, copy: object = None) -> Array:
    x = _lift(x)
    return astype(x, x.type if dtype is None else dtype)


# Making.


def _split(shape: Any) -> tuple[frozenset[int], int, Shape]:
    """Give a shape's sources, its count of batch axes, and the rest."""
    shape = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    batch = [extent for extent in shape if isinstance(extent, _values.BatchExtent)]
    sources = frozenset().union(*(extent.sources for extent in batch))
    if len(batch) != builtins.max((_current_tape().batch_ranks[i] for i in sources), default=0):
        _values.refuse_batch(f"shape {shape}")
    return sources, len(batch), tuple(map(operator.index, shape[len(batch) :]))


def _type_or_default(dtype: Any) -> DType:
    return _numpy_type(_current_tape().dialect.default_float if dtype is None else dtype)


def full(shape: Any, fill_value: Array, dtype: Any = None, *, device: object = None) -> Array:
    if dtype is None and isinstance(fill_value, float):
        dtype = _type_or_default(None)
    return broadcast_to(asarray(fill_value, dtype), shape)


def zeros(shape: Any, dtype: Any = None, *, device: object = None) -> Array:
    return full(shape, 0, _type_or_default(dtype))


def ones(shape: Any, dtype: Any = None, *, device: object = None) -> Array:
    return full(shape, 1, _type_or_default(dtype))


def full_like(x: Array, /, fill_value: Array, dtype: Any = None, *, device: object = None) -> Array:
    x = _lift(x)
    return full(x.shape, fill_value, x.type if dtype is None else dtype)


def zeros_like(x: Array, /, dtype: Any = None, *, device: object = None) -> Array:
    return full_like(x, 0, dtype)


def ones_like(x: Array, /, dtype: Any = None, *, device: object = None) -> Array:
    return full_like(x, 1, dtype)


def eye(
    n_rows: int, n_cols: int | None = None, /, k: int = 0, dtype: Any = None, device: object = None
) -> Array:
    return _values.constant(np.eye(n_rows, n_cols, k, _type_or_default(dtype)))


def arange(*bounds: float, dtype: Any = None, device: object = None) -> Array:
    return asarray(np.arange(*bounds), dtype)


def tril(x: Array, /, k: int = 0) -> Array:
    x = _lift(x)
    x.core_axis(-2)
    return _elementwise.where(np.tri(x.core[-2], x.core[-1], k, bool), x, False)


def triu(x: Array, /, k: int = 0) -> Array:
    x = _lift(x)
    x.core_axis(-2)
    return _elementwise.where(np.tri(x.core[-2], x.core[-1], k - 1, bool), False, x)


# Moving.


def broadcast_to(x: Array, /, shape: Any) -> Array:
    x, (sources, batch_rank, core) = _lift(x), _split(shape)
    if x.batch_rank and (len(core) != len(x.core) or batch_rank < x.batch_rank):
        _values.refuse_batch(f"broadcasting shape {x.shape} to {shape}")
    if np.broadcast_shapes(x.core, core) != core:
        raise ValueError(f"shape {x.shape} does not broadcast to {shape}")
    return _values.like(_values.broadcast(x, core), x.sources | sources)


def reshape(x: Array, /, shape: Any) -> Array:
    x = _lift(x)
    shape = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if x.batch_rank == 1 and shape and isinstance(shape[0], int) and shape[0] == -1:
        if math.prod(shape[1:]) != math.prod(x.core):
            _values.refuse_batch(f"reshaping {x.shape} to {shape}")
        shape = (x.shape[0], *shape[1:])
    _, batch_rank, core = _split(shape)
    if batch_rank != x.batch_rank:
        _values.refuse_batch(f"reshaping {x.shape} to {shape}")
    return _values.reshaped(x, np.broadcast_to(False, x.core).reshape(core).shape)


def expand_dims(x: Array, /, axis: int | Sequence[int] = 0) -> Array:
    x = _lift(x)
    axes = axis if isinstance(axis, Sequence) else [axis]
    core = list(x.core)
    for position in sorted(x.core_axis(each, len(axes)) for each in axes):
        core.insert(position, 1)
    return _values.reshaped(x, tuple(core))


def squeeze(x: Array, /, axis: int | Sequence[int]) -> Array:
    x = _lift(x)
    axes = x.core_axes(axis)
    if builtins.any(x.core[each] != 1 for each in axes):
        raise ValueError(f"squeeze: axis {axis} of shape {x.shape} is not of length 1")
    return _values.reshaped(x, tuple(n for i, n in enumerate(x.core) if i not in axes))


def permute_dims(x: Array, /, axes: Sequence[int] | None = None) -> Array:
    x = _lift(x)
    axes = range(x.ndim)[::-1] if axes is None else axes
    if len(axes) != x.ndim:
        raise ValueError(f"axes {axes} do not suit shape {x.shape}")
    if [axis % x.ndim for axis in axes[: x.batch_rank]] != list(range(x.batch_rank)):
        _values.refuse_batch(f"transposing shape {x.shape}")
    return _values.permuted(x, x.core_axes(axes[x.batch_rank :]))


def swapaxes(x: Array, /, axis1: int, axis2: int) -> Array:
    x = _lift(x)
    order, first, second = list(range(len(x.core))), x.core_axis(axis1), x.core_axis(axis2)
    order[first], order[second] = second, first
    return _values.permuted(x, order)


def moveaxis(x: Array, /, source: int, destination: int) -> Array:
    x = _lift(x)
    order = list(range(len(x.core)))
    order.insert(x.core_axis(destination), order.pop(x.core_axis(source)))
    return _values.permuted(x, order)


def matrix_transpose(x: Array, /) -> Array:
    return swapaxes(x, -2, -1)


def _positions(x: Array) -> Array:
    return np.arange(math.prod(x.core)).reshape(x.core)


def flip(x: Array, /, axis: int | Sequence[int] | None = None) -> Array:
    x = _lift(x)
    return _values.taken(x, np.flip(_positions(x), x.core_axes(axis)))


def roll(x: Array, /, shift: int, axis: int) -> Array:
    x = _lift(x)
    return _values.taken(x, np.roll(_positions(x), shift, x.core_axes(axis)))


def diagonal(x: Array, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    x = _lift(x)
    return _values.taken(x, _positions(x).diagonal(offset, *x.core_axes((axis1, axis2))))


def concat(arrays: Sequence[Array], /, axis: int = 0) -> Array:
    parts = [_lift(x) for x in arrays]
    shapes = " and ".join(str(x.shape) for x in parts)
    if len({(x.batch_rank, len(x.core)) for x in parts}) != 1:
        raise ValueError(f"concat: shapes {shapes} differ in their count of axes")
    at, dtype = parts[0].core_axis(axis), _values.common_type(parts)
    if len({x.core[:at] + x.core[at + 1 :] for x in parts}) != 1:
        raise ValueError(f"concat: shapes {shapes} differ beside axis {axis}")
    core = (*parts[0].core[:at], builtins.sum(x.core[at] for x in parts), *parts[0].core[at + 1 :])
    filled = [_values.cast(x, dtype) for x in parts if x.core[at] > 0 or core[at] == 0]
    return _values.move("concat", filled, (at,), core)


def stack(arrays: Sequence[Array], /, axis: int = 0) -> Array:
    return concat([expand_dims(x, axis) for x in arrays], axis)


def unstack(x: Array, /, axis: int = 0) -> tuple[Array, ...]:
    x = _lift(x)
    before = (slice(None),) * (x.batch_rank + x.core_axis(axis))
    return tuple(x[*before, i] for i in range(x.shape[axis]))


# Reducing.


def _reduced(x: Array, axes: Sequence[int], result: Array, keepdims: bool) -> Array:
    core = [1 if i in axes else n for i, n in enumerate(x.core) if keepdims or i not in axes]
    return _values.reshaped(result, tuple(core))


def _reduce(name: str, x: Array, axis: Any, keepdims: bool) -> Array:
    axes = sorted(x.core_axes(axis))
    if name != "sum" and x.type.kind == "c":
        raise TypeError("complex numbers have no extremes")
    if not axes:
        return x
    core = tuple(n for i, n in enumerate(x.core) if i not in axes)
    return _reduced(x, axes, _values.record("reduce", (x,), (name, *axes), core, x.type), keepdims)


def _summable(x: Array, dtype: Any) -> Array:
    x = _lift(x)
    return astype(x, dtype or (x.type if x.type.kind in "fc" else np.int64))


def sum(x: Array, /, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Array:
    return _reduce("sum", _summable(x, dtype), axis, keepdims)


def max(x: Array, /, axis: Any = None, keepdims: bool = False) -> Array:
    return _reduce("amax", _lift(x), axis, keepdims)


def min(x: Array, /, axis: Any = None, keepdims: bool = False) -> Array:
    return _reduce("amin", _lift(x), axis, keepdims)


amax, amin = max, min


def any(x: Array, /, axis: Any = None, keepdims: bool = False) -> Array:
    return max(_elementwise.truth(_lift(x)), axis, keepdims)


def all(x: Array, /, axis: Any = None, keepdims: bool = False) -> Array:
    return min(_elementwise.truth(_lift(x)), axis, keepdims)


def mean(x: Array, /, axis: Any = None, keepdims: bool = False) -> Array:
    x = _lift(x)
    return sum(x, axis, keepdims=keepdims) / math.prod(x.core[i] for i in x.core_axes(axis))


def prod(x: Array, /, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Array:
    """It is made of products, whose derivative is right at zeros too."""
    x = product = _summable(x, dtype)
    axes = x.core_axes(axis)
    for each in sorted(axes, reverse=True):
        product = functools.reduce(operator.mul, unstack(product, x.batch_rank + each))
    return _reduced(x, axes, product, keepdims)


def _running(combine: Any, x: Array, axis: int) -> Array:
    totals: list[Array] = []
    for part in unstack(_summable(x, None), axis):
        totals.append(combine(totals[-1], part) if totals else part)
    return stack(totals, axis)


def cumulative_sum(x: Array, /, axis: int) -> Array:
    return _running(operator.add, x, axis)


def cumulative_prod(x: Array, /, axis: int) -> Array:
    return _running(operator.mul, x, axis)


cumsum, cumprod = cumulative_sum, cumulative_prod


def _first_place(extreme: Any, x: Array, axis: int, keepdims: bool) -> Array:
    x = _lift(x)
    at = x.core_axis(axis)
    places = np.arange(x.core[at]).reshape((-1,) + (1,) * (len(x.core) - at - 1))
    is_extreme = (x == extreme(x, axis, keepdims=True)) | (x != x)
    return min(_elementwise.where(is_extreme, _values.constant(places), x.core[at]), axis, keepdims)


def argmax(x: Array, /, axis: int, keepdims: bool = False) -> Array:
    return _first_place(max, x, axis, keepdims)


def argmin(x: Array, /, axis: int, keepdims: bool = False) -> Array:
    return _first_place(min, x, axis, keepdims)


def trace(x: Array, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return sum(diagonal(x, offset, axis1, axis2), -1)


def vecdot(x1: Array, x2: Array, /, axis: int = -1) -> Array:
    return sum(_elementwise.conj(x1) * x2, axis)


def matmul(x1: Array, x2: Array, /) -> Array:
    return _steps.run(_BoundOperation("matmul", {}), (x1, x2))[0]
