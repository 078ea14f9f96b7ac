"""Fused calls on Dask's arrays: a pass for each chunk of the batch."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
from dask.array.utils import meta_from_array

from matstack._adapters.base import INT32
from matstack._arguments import REPORT_FAILURES, REPORT_STATUS
from matstack._fusion.library import Library
from matstack._fusion.program import Program
from matstack._fusion.runner import Outcome, Runner
from matstack._tracing.dask import DASK
from matstack._types import Array, DType, Shape


class _DaskLibrary(Library):
    def zeros(self, shape: Shape, dtype: DType) -> Array:
        return da.zeros(shape, dtype=dtype)


class DaskRunner(Runner):
    library = _DaskLibrary(da)

    def __init__(self, runner_for: Callable[[Sequence[Array]], Runner]) -> None:
        """`runner_for` chooses by a call's chunks."""
        self._runner_for = runner_for

    def adopt(self, value: object) -> tuple[Array, DType]:
        return DASK.adopt(value)

    def run(self, program: Program, inputs: Sequence[Array], report: int) -> Outcome:
        """A scan's rounds go beside the matrix's axes, as a chunk needs all of them."""
        program.shapes([getattr(x, "shape", ()) for x in inputs])
        numbers = {i: x for i, x in enumerate(inputs) if not isinstance(x, da.Array)}
        arrays, axes, sizes = [], [], dict[str, int]()
        for i, (x, entry) in enumerate(zip(inputs, program.inputs, strict=True)):
            if i not in numbers:
                is_item, rank = program.is_item(i), len(entry.shape)
                x = da.moveaxis(x, 0, -1 - rank) if is_item else x
                arrays.append(x.rechunk(dict.fromkeys(range(-rank - is_item, 0), -1)))
                axes.append(["t"] * is_item + [f"in{i}_{k}" for k in range(rank)])
        output_axes = []
        for i, entry in enumerate(program.results):
            own = {f"out{i}_{k}": extent for k, extent in enumerate(entry.shape)}
            sizes |= own
            output_axes.append(["t"] * program.is_stacked(i) + list(own))

        def side(each: list[list[str]]) -> str:
            return ",".join(f"({','.join(names)})" for names in each)

        types = (*(entry.dtype for entry in program.results), INT32)
        *outputs, status = da.apply_gufunc(
            functools.partial(_run_chunk, self._runner_for, program, numbers, report),
            f"{side(axes)}->{side([*output_axes, []])}",
            *arrays,
            output_sizes=sizes,
            allow_rechunk=True,
            meta=tuple(meta_from_array(arrays[0], dtype=dtype) for dtype in types),
        )
        for i, entry in enumerate(program.results):
            if program.is_stacked(i):
                outputs[i] = da.moveaxis(outputs[i], -1 - len(entry.shape), 0)
        return outputs, status


def _run_chunk(
    runner_for: Callable[[Sequence[Array]], Runner],
    program: Program,
    numbers: dict[int, Any],
    report: int,
    *chunks: Array,
) -> tuple[Array, ...]:
    runner, rest, inputs = runner_for(chunks), iter(chunks), []
    moveaxis = runner.library.module.moveaxis
    for i, entry in enumerate(program.inputs):
        x = numbers[i] if i in numbers else runner.adopt(next(rest))[0]
        inputs.append(moveaxis(x, -1 - len(entry.shape), 0) if program.is_item(i) else x)
    is_checked = report == REPORT_FAILURES and bool(program.origins)
    outputs, status = runner.run(program, inputs, REPORT_FAILURES if is_checked else REPORT_STATUS)
    if is_checked:
        batch, _ = program.shapes([getattr(x, "shape", ()) for x in inputs])
        status = runner.library.full(batch, 0, INT32)
    for i, entry in enumerate(program.results):
        if program.is_stacked(i):
            outputs[i] = moveaxis(outputs[i], 0, -1 - len(entry.shape))
    return *outputs, status
