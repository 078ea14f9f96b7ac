"""Each function as a step of a fused one, held to the judges of its single calls."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, OPERATIONS, with_dtypes
from operations.operation import select
from support.checks import assert_same_bits
from support.devices import NumpyDevice
from support.matrices import DTYPES, FULL_RANK, gaussian

SIZES = [1, 2, 3, 4, 6, 9]


def fused(op):
    return ms.fuse(op, ranks=(2, 1, 2) if op.function == "lu_solve" else None)


def mixed_operands(op, rng, dtype, rows, columns, kinds=None):
    """A few matrices of each kind that the operation must take, side by side."""
    parts = [op.operands(rng, dtype, (3,), rows, columns, kind) for kind in kinds or op.kinds]
    return tuple(np.concatenate(each) for each in zip(*parts, strict=True))


def exercise(device, op, rng, dtype, rows, columns):
    operands = mixed_operands(op, rng, dtype, rows, columns if op.rectangular else rows)
    function = fused(op)
    assert "passes: 1" in function.explain(*device.put(operands))
    op.verify(device.call(function, *operands), operands)


@pytest.mark.parametrize(("op", "dtype"), with_dtypes(), ids=str)
def test_a_step_is_accurate_on_hard_input(rng, op, dtype):
    for shape in [*((n, n) for n in SIZES), *([(7, 3), (2, 5)] if op.rectangular else [])]:
        exercise(NumpyDevice(), op, rng, dtype, *shape)


@pytest.mark.cuda
@pytest.mark.parametrize(("turn", "op"), list(enumerate(OPERATIONS)), ids=str)
def test_a_step_is_accurate_on_the_gpu(gpu, rng, turn, op):
    """Each takes seconds to compile, so the types and sizes take turns."""
    dtypes = [dtype for dtype in DTYPES if op.takes(dtype)]
    exercise(gpu, op, rng, dtypes[turn % len(dtypes)], *[(3, 3), (7, 3), (4, 6)][turn % 3])


@pytest.mark.parametrize("op", [op for op in OPERATIONS if op.can_fail], ids=str)
def test_statuses_are_the_single_calls(rng, op):
    operands = op.operands(rng, DTYPES[1], (19,), 3, 3)
    first = operands[0].copy()
    first[2], first[7, 1, 1], first[8, 1, 1], first[11] = 0, np.nan, np.inf, -first[11]
    operands = (first, *operands[1:])
    np.testing.assert_array_equal(fused(op).with_status(*operands)[1], op.with_status(*operands)[1])


@pytest.mark.parametrize("dtype", DTYPES[:2], ids=str)
@pytest.mark.parametrize("rotation", [False, True])
def test_the_quick_polar_holds_at_every_condition(device, rng, dtype, rotation):
    left, right = (np.linalg.qr(gaussian(rng, (4000, 3, 3), np.float64)).Q for _ in range(2))
    values = np.sort(10 ** -rng.exponential([1e-9, 0.7, 2], (4000, 3)))[:, ::-1]
    # A reflection with two equal values has no one nearest rotation.
    values[::7, 2] = values[::7, 1] * (1 - 10 ** -rng.uniform(0, 17, len(values[::7])))
    a = (left * values[:, None] @ right).astype(dtype)
    op = BY_NAME["polar-rotation" if rotation else "polar"]
    op.verify(device.call(fused(op), a), (a,))


@pytest.mark.parametrize("name", ["solve-positive-definite", "polar", "eigh"])
def test_bits_do_not_depend_on_neighbours_or_position(device, rng, name):
    op = BY_NAME[name]
    operands = mixed_operands(op, rng, DTYPES[0], 3, 3, FULL_RANK)
    function, order = fused(op), rng.permutation(len(operands[0]))
    together = device.call(function, *operands)
    assert_same_bits(device.call(function, *select(operands, order)), select(together, order))
    alike = device.call(function, *select(operands, np.zeros_like(order)))
    assert_same_bits(select(alike, 0), select(together, 0))
