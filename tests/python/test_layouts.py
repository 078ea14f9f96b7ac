"""Strides, broadcasting and `out`."""

import numpy as np
import pytest

import matstack as ms
from operations import FUNCTIONS, OPERATIONS, with_dtypes
from operations.operation import is_floating, select
from support import layouts
from support.checks import assert_same_bits
from support.devices import NumpyDevice
from support.matrices import OUTER_DTYPES, Source, gaussian

ROUTES = [4, 10, 34]
BINARY = [op for op in OPERATIONS if len(op.operands(np.random.default_rng(0), "f", (), 1)) > 1]
ONE_TRIANGLE = [op for op in OPERATIONS if op.triangles]
WITH_OUT = [op for op in OPERATIONS if op.takes_out]
# Those whose result has the type of a real input.
IN_PLACE = [
    op for op in WITH_OUT if op in FUNCTIONS and op.function not in ("matrix_rank", "eigvals")
]


def small_stack(rng, op, dtype, n):
    columns = n - 1 if op.rectangular and op.variant else n
    return op.operands(rng, dtype, (19 if n < 32 else 2,), n, columns)


@pytest.mark.parametrize("n", ROUTES)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_strided_input(device, rng, op, dtype, n):
    operands = small_stack(rng, op, dtype, n)
    choices = layouts.FORWARD_LAYOUTS + [layouts.backwards] * (not device.is_cuda)
    for first in range(len(choices)):
        # Each operand gets another layout, so that one's strides cannot pass for another's.
        chosen = [choices[first - i] for i in range(len(operands))]
        print("layouts:", [layout.__name__ for layout in chosen])
        views = [layout(x) for layout, x in zip(chosen, operands, strict=True)]
        op.verify(device.call(op, *views), operands)


@pytest.mark.parametrize("layout", [*layouts.NUMPY_LAYOUTS, np.ndarray.tolist])
@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_input_that_only_numpy_can_hold(rng, op, layout):
    for dtype in (np.float64, np.complex128):
        operands = op.operands(rng, dtype, (5,), 3)
        op.verify(NumpyDevice().call(op, *map(layout, operands)), operands)


@pytest.mark.parametrize("n", ROUTES)
@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_zero_strides_in_the_batch(device, rng, op, n):
    operands = op.operands(rng, np.float32, (3, 1), n)
    op.exercise(device, tuple(np.broadcast_to(x, (3, 5, *x.shape[2:])) for x in operands))


@pytest.mark.parametrize("n", ROUTES)
@pytest.mark.parametrize(
    "op", [op for op in FUNCTIONS if op.function in ("matmul", "svd")], ids=str
)
def test_strides_that_overlap_within_a_matrix(device, rng, op, n):
    values = gaussian(rng, 3 * n, np.complex64)
    for strides in [(8, 8, 8), (8, 0, 8), (8, 8, 0), (0, 0, 0)]:
        a = np.lib.stride_tricks.as_strided(values, (n, n, n), strides)
        op.exercise(device, (a, a) if op in BINARY else (a,))


@pytest.mark.parametrize("n", [2, *ROUTES, 32])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(ONE_TRIANGLE, OUTER_DTYPES), ids=str)
def test_only_the_chosen_triangle_is_read(device, rng, op, dtype, n):
    operands = small_stack(rng, op, dtype, n)
    unread = np.tri(n, k=0 if op.options.get("unit_diagonal") else -1, dtype=bool)
    unread = unread if op.options.get("upper") else unread.T
    spoiled = [np.where(unread, np.nan, x) for x in operands[: op.triangles]]
    op.verify(device.call(op, *spoiled, *operands[op.triangles :]), operands)


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_many_batch_axes_that_cannot_merge(device, rng, op):
    operands = op.operands(rng, np.float32, (2, 3, 1, 2, 2, 2, 2, 2), 2)
    op.verify(device.call(op, *map(layouts.batch_last, operands)), operands)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_the_most_axes_with_many_right_hand_sides(rng, op, shared):
    operands = op.operands(
        rng, np.float32, (1 if shared else 9,), 3, second_batch=(9,), right_hand_sides=100
    )
    result = op(*(array[(None,) * 29] for array in operands))
    op.verify(select(result, (0,) * 29), operands)


@pytest.mark.parametrize("n", ROUTES)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(BINARY, OUTER_DTYPES), ids=str)
def test_broadcasting(device, rng, op, dtype, n):
    pairs = [((), (37,)), ((9,), ()), ((3, 1), (4,)), ((4,), (3, 1)), ((2, 1, 3), (1, 2, 1))]
    for first, second in [*pairs, ((1,), (0,))]:
        print("batches:", first, second)
        op.exercise(device, op.operands(rng, dtype, first, n, second_batch=second))


@pytest.mark.parametrize("n", ROUTES)
@pytest.mark.parametrize("op", WITH_OUT, ids=str)
def test_out_of_any_layout(device, rng, op, n):
    operands = small_stack(rng, op, np.float32, n)
    like = device.call(op, *operands)
    for layout in layouts.FORWARD_LAYOUTS + [layouts.backwards] * (not device.is_cuda):
        print("layout:", layout.__name__)
        out = device.put(layout(layouts.filler(like.shape, like.dtype)))
        assert op(*device.put(operands), out=out) is out
        op.verify(device.get(out), operands)


@pytest.mark.parametrize("n", [3, *ROUTES])
@pytest.mark.parametrize("op", WITH_OUT, ids=str)
def test_nothing_around_out_is_written(device, rng, op, n):
    operands = small_stack(rng, op, np.float32, n)
    like = device.call(op, *operands)
    count = len(like)
    windows = [
        ((count + 80, *like.shape[1:]), slice(40, 40 + count)),
        ([size + 2 for size in like.shape], (slice(1, -1),) * like.ndim),
    ]
    for shape, window in windows:
        before = np.full(shape, -77, like.dtype)
        memory = device.put(before.copy())
        op(*device.put(operands), out=memory[window])
        after = device.get(memory)
        op.verify(after[window], operands)
        after[window] = -77
        assert_same_bits(after, before)


@pytest.mark.parametrize("layout", [layouts.misaligned, layouts.byte_swapped, layouts.record_field])
def test_an_odd_numpy_out_is_filled_or_refused(layout):
    out = layout(np.zeros((5, 2, 2)))
    try:
        ms.inv(np.full((5, 1, 1), 2.0) * np.eye(2), out=out)
    except (TypeError, ValueError) as error:
        refusal = str(error)
    else:
        assert np.all(out == np.eye(2) / 2)
        return
    assert "out" in refusal


@pytest.mark.parametrize("overlap", ["same", "transposed", "shifted"])
@pytest.mark.parametrize("n", ROUTES)
@pytest.mark.parametrize("op", IN_PLACE, ids=str)
def test_out_that_overlaps_an_input(device, rng, op, n, overlap):
    """The contract allows a refusal, but the library copies where it must, and that should last."""
    count = 70 if n < 32 else 3
    whole = op.make(Source(rng, np.float32, (count + 1,), n, right_hand_sides=n))
    operands = select(whole, slice(count))
    like = device.call(op, *operands)
    for target in (i for i, x in enumerate(whole) if is_floating(x)):
        placed = device.put(tuple(x.copy() for x in whole))
        out = placed[target][1:] if overlap == "shifted" else placed[target][:count]
        out = out.mT if overlap == "transposed" else out
        out = out[(..., *[0] * (3 - like.ndim))]
        op(*select(placed, slice(count)), out=out)
        op.verify(device.get(out), operands)
