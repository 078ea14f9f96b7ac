"""Tall matrices whose rows are spread over Dask chunks, so that no task holds a whole one.

Each chunk is factored as QR, and the stacked triangles are factored again until one is left (TSQR).
The operation then runs on that triangle, and the Qs carry its result back to the rows.
"""

import functools
from collections.abc import Sequence
from typing import Final

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from matstack import _native
from matstack._arguments import REPORT_NOTHING
from matstack._derivatives.algebra import adjoint
from matstack._specs import Axes, BoundOperation, Kind
from matstack._tracing.dask_chunks import batch_index, map_over_batch, pick, run_on_chunks
from matstack._types import Array

_TRIANGLES_PER_TASK: Final = 8


def suits(operation: BoundOperation, a: Array) -> bool:
    """A square Q or U is larger than the matrix itself, so nothing is gained for those."""
    return bool(
        operation.spec.reduces_tall
        and ("m", "m") not in operation.signature.results
        and a.numblocks[-2] > 1
        and a.shape[-2] > a.shape[-1] > 0
    )


def run(operation: BoundOperation, arrays: Sequence[Array], report: int) -> tuple[Array, ...]:
    """Give the results and then the status or None."""
    signature, on_triangle = operation.signature, _with_tolerances(operation, arrays[0])
    inputs = [_regroup(arrays[0], arrays[0].shape[-1]), *arrays[1:]]
    tall = [i for i in range(len(inputs)) if "m" in signature.inputs[i]]
    if len(tall) > 1:
        for i, short in zip(tall, _shorten(*(inputs[i] for i in tall)), strict=True):
            inputs[i] = short
        return map_over_batch(on_triangle, inputs, report)

    needs_q = any("m" in axes and "0" not in axes for axes in signature.results)
    q, inputs[0] = _factor(inputs[0], "reduced" if needs_q else "r")
    if operation.function == "qr":
        return q, inputs[0], None
    *results, status = map_over_batch(on_triangle, inputs, report)
    return *(_lift(q, x, axes) for x, axes in zip(results, signature.results, strict=True)), status


def _with_tolerances(operation: BoundOperation, a: Array) -> BoundOperation:
    """The triangle's own default would forget how many rows there were."""
    options = dict(operation.options)
    for name, kind in zip(operation.spec.inputs, operation.spec.kinds, strict=True):
        if kind == Kind.TOLERANCES and options[name] is None:
            options[name] = _native.default_rtol(a.dtype, *a.shape[-2:])
    return BoundOperation(operation.function, options)


def _factor(a: Array, mode: str) -> tuple[Array | None, Array]:
    q, triangles = _factor_chunks(a, mode)
    if a.numblocks[-2] == 1:
        return q, triangles
    inner, r = _factor(_regroup(triangles, _TRIANGLES_PER_TASK * a.shape[-1]), mode)
    if q is None or inner is None:
        return None, r
    inner = inner.rechunk({-2: triangles.chunks[-2]})
    return q.map_blocks(_multiply, inner, chunks=q.chunks, meta=meta_from_array(q)), r


def _shorten(a: Array, *sides: Array) -> list[Array]:
    """Give R and each Qᴴb. A chunk's Q is used at once, so `a` is read once and never kept."""
    columns = a.shape[-1]
    while a.numblocks[-2] > 1:
        q, triangles = _factor_chunks(a, "reduced")
        aligned = [b.rechunk({-2: a.chunks[-2]}) for b in sides]
        sides = tuple(
            _combine(_multiply_adjoint, q, b, "m", adjust_chunks={"m": columns}) for b in aligned
        )
        a = _regroup(triangles, _TRIANGLES_PER_TASK * columns)
    return [a, *(b.rechunk({-2: -1}) for b in sides)]


def _factor_chunks(a: Array, mode: str) -> tuple[Array | None, Array]:
    task = functools.partial(run_on_chunks, BoundOperation("qr", {"mode": mode}), REPORT_NOTHING)
    outcomes = a.map_blocks(task, meta=np.empty((0,) * a.ndim, object), token="qr")
    columns, meta = a.shape[-1], meta_from_array(a)
    r = outcomes.map_blocks(pick, 1, chunks=(*a.chunks[:-2], columns, columns), meta=meta)
    return None if mode == "r" else outcomes.map_blocks(pick, 0, meta=meta), r


def _regroup(a: Array, least_rows: int) -> Array:
    """Join the columns' chunks, and neighbouring rows' until each is tall enough."""
    heights = [0]
    for height in a.chunks[-2]:
        if heights[-1] >= least_rows:
            heights.append(0)
        heights[-1] += height
    if heights[-1] < a.shape[-1]:
        heights[-2:] = [sum(heights[-2:])]
    return a.rechunk({-2: tuple(heights), -1: -1})


def _lift(q: Array, small: Array, axes: Axes) -> Array:
    """Carry a result's axis m, if it has one, from the triangle's rows back to the matrix's."""
    if "m" not in axes:
        return small
    if axes[0] == "m":
        return _combine(_multiply, q, small, "n")
    return _adjoint(_combine(_multiply, q, _adjoint(small), "n"))


def _combine(task: object, q: Array, x: Array, rows_of_x: str, **options: object) -> Array:
    """Run a task on each chunk of q, whose axes are m and n, with the chunk of x that matches."""
    axes = max(q.ndim, x.ndim)
    return da.blockwise(
        task,
        (*batch_index(axes - 2), "m", "k"),
        *(q, (*batch_index(q.ndim - 2), "m", "n")),
        *(x, (*batch_index(x.ndim - 2), rows_of_x, "k")),
        concatenate=True,
        meta=meta_from_array(q, axes),
        **options,
    )


def _multiply(left: Array, right: Array) -> Array:
    return pick(run_on_chunks(BoundOperation("matmul", {}), REPORT_NOTHING, left, right), 0)


def _multiply_adjoint(left: Array, right: Array) -> Array:
    return _multiply(adjoint(left), right)


def _adjoint(x: Array) -> Array:
    return x.swapaxes(-1, -2).conj()
