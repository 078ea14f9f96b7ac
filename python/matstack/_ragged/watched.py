"""A ragged call that PyTorch must see: an ordinary call for each group, between two gathers."""

import math
from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from matstack import _native
from matstack._adapters.base import Adapter
from matstack._arguments import REPORT_FAILURES, REPORT_NOTHING
from matstack._native import RaggedLayout
from matstack._ragged import flat
from matstack._specs import SPECS
from matstack._types import Array, Shape

# Takes an operation, its stacks, its options and whether a status is wanted. Gives the results and
# the status, and never raises for a matrix's values.
RunStacks: TypeAlias = Callable[
    [str, tuple[Array, ...], Mapping[str, object], bool], tuple[tuple[Array, ...], Array]
]


def run(
    function: str,
    data: list[Array],
    layouts: list[RaggedLayout | None],
    options: Mapping[str, object],
    report: int,
    adapter: Adapter,
    run_stacks: RunStacks,
) -> tuple[tuple[list[Array], Array, str | None], list[RaggedLayout]]:
    """Give what `_native.run_ragged` does, for a batch that has members."""
    data = [flat.adopt(adapter, x, function) for x in data]
    operands = list(zip(data, layouts, strict=True))
    described = [tuple(x.shape) if layout is None else layout for x, layout in operands]
    raw_order, shapes, made, words = _native.plan_ragged(function, described, options, adapter)
    order = np.frombuffer(raw_order, np.int64)
    groups = max(map(len, shapes))
    stacks = [
        [x.reshape(own[0])] * groups if layout is None else _stacks(x, layout, order, own)
        for (x, layout), own in zip(operands, shapes, strict=True)
    ]

    wants_status = report != REPORT_NOTHING and SPECS[function].can_fail
    outcomes = [run_stacks(function, x, options, wants_status) for x in zip(*stacks, strict=True)]
    places = np.argsort(order)
    counts = [len(results[0]) for results, _ in outcomes]
    firsts = order[np.cumsum(counts) - counts].tolist()
    results = []
    for i, layout in enumerate(made):
        offsets = [layout.member(first)[0] for first in firsts]
        data_of_result = flat.join(outcomes[group][0][i] for group in np.argsort(offsets))
        results.append(data_of_result if layout.rank else data_of_result[places])
    status = flat.join(status for _, status in outcomes)[places] if wants_status else None
    failures = None
    if status is not None and report == REPORT_FAILURES and status.any():
        on_host = _native.borrow_ndarray(np.array(status.tolist(), np.int32))
        failures = _native.describe_failures(*words, on_host)
    return (results, status, failures), made


def _stacks(
    data: Array, layout: RaggedLayout, order: flat.Integers, shapes: list[Shape]
) -> list[Array]:
    pieces = flat.in_order(data, layout, order).split([math.prod(shape) for shape in shapes])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
