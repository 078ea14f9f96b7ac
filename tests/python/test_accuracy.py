"""The error bounds hold on singular, repeated, graded, huge, tiny and badly scaled input."""

import numpy as np
import pytest

from operations import OPERATIONS, with_dtypes
from operations.operation import select
from support.devices import arrays_in

SQUARES = [(2, 2), (3, 3), (4, 4), (7, 7), (14, 14), (32, 32), (40, 40)]
RECTANGLES = [(5, 3), (6, 11), (65, 7)]


@pytest.mark.parametrize(
    ("op", "dtype", "shape"),
    [
        (op, dtype, shape)
        for op, dtype in with_dtypes([op for op in OPERATIONS if len(op.kinds) > 1])
        for shape in SQUARES + RECTANGLES * op.rectangular
    ],
    ids=str,
)
def test_hard_input(device, rng, op, dtype, shape):
    # One stack holds all the kinds, so each also sits beside matrices that are quite unlike it.
    each = 6 if max(shape) <= 7 else 2 if max(shape) < 32 else 1
    stacks = [op.operands(rng, dtype, (each,), *shape, kind=kind) for kind in op.kinds]
    operands = tuple(np.concatenate(parts) for parts in zip(*stacks, strict=True))
    result = device.call(op.unchecked, *operands)
    assert {len(array) for array in arrays_in(result)} == {len(operands[0])}

    failures = []
    for position, (kind, stack) in enumerate(zip(op.kinds, stacks, strict=True)):
        try:
            op.verify(select(result, slice(position * each, (position + 1) * each)), stack)
        except AssertionError as error:
            failures.append(f"{kind}: {error}")
    assert not failures, "\n".join(failures)
