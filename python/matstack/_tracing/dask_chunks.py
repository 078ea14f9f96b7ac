"""Maps an operation over the chunks of a Dask array's batch."""

import copy
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from matstack import _native
from matstack._adapters import adapter_for
from matstack._adapters.base import INT32
from matstack._arguments import REPORT_FAILURES, REPORT_STATUS, read_arguments
from matstack._errors import LinAlgError
from matstack._specs import BoundOperation
from matstack._tracing.shapes import ResultTypes, find_result_types
from matstack._types import Array


class Outcome(NamedTuple):
    """A task's value. `outputs` are the results and then the status."""

    outputs: tuple[Array, ...]
    failures: str | None


def result_types(operation: BoundOperation, arrays: Sequence[Array]) -> ResultTypes:
    """A batch extent that Dask does not know yet counts as 1."""
    function, spec, inputs = operation.function, operation.spec, []
    for name, axes, x in zip(spec.inputs, spec.core_axes, arrays, strict=False):
        if any(map(math.isnan, x.shape[max(0, x.ndim - axes) :])):
            raise ValueError(
                f"{function}: {name} has shape {x.shape}, expected matrices of a known size. "
                "Call its compute_chunk_sizes()"
            )
        inputs.append((x.dtype, tuple(1 if math.isnan(extent) else extent for extent in x.shape)))
    return find_result_types(operation, inputs, int, np.broadcast_shapes)


def map_over_batch(
    operation: BoundOperation, arrays: Sequence[Array], report: int
) -> tuple[Array, ...]:
    """Give the results and then the status or None."""
    results, batch, pivot_cause = result_types(operation, arrays)
    indexed: list[Any] = []
    for position, (x, axes) in enumerate(zip(arrays, operation.spec.core_axes, strict=False)):
        core = (f"core-{position}-{axis}" for axis in range(axes))
        indexed += [whole_in_last(x, axes), (*batch_index(x.ndim - axes), *core)]
    outcomes = da.blockwise(
        functools.partial(run_on_chunks, operation, report),
        batch_index(len(batch)),
        *indexed,
        meta=np.empty((0,) * len(batch), object),
        token=operation.function,
    )

    def output(position: int, dtype: Any, shape: tuple[int, ...]) -> Array:
        return outcomes.map_blocks(
            _pick_or_raise if report == REPORT_FAILURES and pivot_cause is not None else pick,
            position,
            new_axis=range(len(batch), len(shape)),
            chunks=(*outcomes.chunks, *shape[len(batch) :]),
            meta=np.empty_like(meta_from_array(arrays[0]), dtype, shape=(0,) * len(shape)),
        )

    outputs = [output(position, *result) for position, result in enumerate(results)]
    return *outputs, output(len(results), INT32, batch) if report == REPORT_STATUS else None


def batch_index(axes: int) -> tuple[str, ...]:
    """Labels for `blockwise`, which line batch axes up from the right as broadcasting does."""
    return tuple(f"batch-{axis}" for axis in reversed(range(axes)))


def whole_in_last(x: Array, axes: int) -> Array:
    """Join the chunks of the last axes, and split the others' to keep each chunk's size."""
    split = x.ndim - axes
    if math.prod(x.numblocks[split:]) == 1:
        return x
    chunks: dict[int, int | str] = dict.fromkeys(range(split, x.ndim), -1)
    if x.size > 0:  # Neither empty nor of unknown size.
        chunks |= dict.fromkeys(range(split), "auto")
        return x.rechunk(chunks, block_size_limit=math.prod(x.chunksize) * x.itemsize)
    return x.rechunk(chunks)


def run_on_chunks(operation: BoundOperation, report: int, *chunks: Any) -> Outcome:
    """The body of a task. It uses one thread, since Dask already runs a task on each core."""
    function, options = operation
    arrays = [_unwrap(chunk) for chunk in chunks]
    adapter = copy.copy(adapter_for(arrays))
    adapter.threads = 1
    inputs, _ = read_arguments(function, adapter, arrays, None)
    results, status, failures = _native.run(function, inputs, options, report, None, adapter)
    return Outcome((*results, status), failures)


def pick(outcome: Outcome, position: int) -> Array:
    return outcome.outputs[position]


def _pick_or_raise(outcome: Outcome, position: int, block_info: Any = None) -> Array:
    if outcome.failures is None:
        return pick(outcome, position)
    message, chunk = outcome.failures, block_info[0]
    if math.prod(chunk["num-chunks"]) > 1:
        start = tuple(first for first, _ in chunk["array-location"])
        known = not any(map(math.isnan, start))
        where = f"that starts at {tuple(map(int, start))}" if known else chunk["chunk-location"]
        message += f" (counting within the chunk {where})"
    raise LinAlgError(message, outcome.outputs[-1])


def _unwrap(chunk: Any) -> Array:
    """`blockwise` wraps a chunk in a list for each axis that its result lacks."""
    while isinstance(chunk, list):
        (chunk,) = chunk
    return chunk
