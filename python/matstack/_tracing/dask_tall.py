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

from matstack._arguments import REPORT_NOTHING
from matstack._derivatives.algebra import Operation, adjoint
from matstack._tracing.dask_chunks import batch_index, map_over_batch, pick, run_on_chunks
from matstack._types import Array

_NEED_ONLY_R: Final = ("svdvals", "matrix_rank", "cond")
_TRIANGLES_PER_TASK: Final = 8


def suits(operation: Operation, a: Array) -> bool:
    """A square Q or U is larger than the matrix itself, so nothing is gained for those."""
    options = dict(operation.options)
    return bool(
        operation.function in ("qr", "lstsq", "svd", "polar", "pinv", *_NEED_ONLY_R)
        and not (options.get("full_matrices") or options.get("mode") == "complete")
        and a.numblocks[-2] > 1
        and a.shape[-2] > a.shape[-1] > 0
    )


def run(operation: Operation, arrays: Sequence[Array], report: int) -> tuple[Array, ...]:
    """Give the results and then the status or None."""
    function, options = operation.function, dict(operation.options)
    a, *others = arrays
    if options.get("rtol", 0) is None:
        # The triangle's own default would forget how many rows there were.
        eps = float(np.finfo(a.dtype).eps)
        options["rtol"] = min(a.shape[-2] * eps, eps**0.5)
    on_triangle = Operation(function, tuple(options.items()))
    a = _regroup(a, a.shape[-1])

    if function == "lstsq":
        return map_over_batch(on_triangle, [*_shorten(a, others[0]), *others[1:]], report)
    only_r = function in _NEED_ONLY_R or options.get("mode") == "r"
    q, r = _factor(a, "r" if only_r else "reduced")
    if function == "qr":
        return q, r, None
    first, *rest = map_over_batch(on_triangle, [r, *others], report)
    if function == "pinv":
        first = _adjoint(_lift(q, _adjoint(first)))
    elif not only_r:
        first = _lift(q, first)
    return first, *rest


def _factor(a: Array, mode: str) -> tuple[Array | None, Array]:
    q, triangles = _factor_chunks(a, mode)
    if a.numblocks[-2] == 1:
        return q, triangles
    inner, r = _factor(_regroup(triangles, _TRIANGLES_PER_TASK * a.shape[-1]), mode)
    if q is None or inner is None:
        return None, r
    inner = inner.rechunk({-2: triangles.chunks[-2]})
    return q.map_blocks(_multiply, inner, chunks=q.chunks, meta=meta_from_array(q)), r


def _shorten(a: Array, b: Array) -> tuple[Array, Array]:
    """Give R and Qᴴb. Each chunk's Q is used at once, so the matrix is read once and never kept."""
    columns = a.shape[-1]
    while a.numblocks[-2] > 1:
        b = b.rechunk({-2: a.chunks[-2]})
        q, triangles = _factor_chunks(a, "reduced")
        b = _combine(_multiply_adjoint, q, b, "m", adjust_chunks={"m": columns})
        a = _regroup(triangles, _TRIANGLES_PER_TASK * columns)
    return a, b.rechunk({-2: -1})


def _factor_chunks(a: Array, mode: str) -> tuple[Array | None, Array]:
    task = functools.partial(run_on_chunks, Operation("qr", (("mode", mode),)), REPORT_NOTHING)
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


def _lift(q: Array, small: Array) -> Array:
    return _combine(_multiply, q, small, "n")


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
    return pick(run_on_chunks(Operation("matmul"), REPORT_NOTHING, left, right), 0)


def _multiply_adjoint(left: Array, right: Array) -> Array:
    return _multiply(adjoint(left), right)


def _adjoint(x: Array) -> Array:
    return x.swapaxes(-1, -2).conj()
