"""A bad matrix among good ones: its status, its outputs, its neighbours and the report."""

import pickle
import re

import numpy as np
import pytest

import matstack as ms
from operations import FUNCTIONS, OPERATIONS, with_dtypes
from operations.operation import is_floating, select
from support.checks import assert_array
from support.devices import NumpyDevice, arrays_in
from support.matrices import OUTER_DTYPES, rep

ROUTES = [(35, 2), (35, 4), (35, 7), (19, 13), (9, 32), (3, 40), (20, 34)]
PIVOTING = [op for op in OPERATIONS if op.pivots_on is not None]
FALLIBLE = [op for op in FUNCTIONS if op.can_fail]
SPOILABLE = [op for op in OPERATIONS if op in PIVOTING or op.rejects_non_finite]


def zero_line(matrix, k):
    matrix[k, :] = matrix[:, k] = 0


def spoil(op, operands, index):
    """Makes one matrix fail, and returns the status that it should get."""
    if op.pivots_on is None:
        operands[0][index][0, 0] = np.nan
        return -2
    zero_line(operands[op.pivots_on][index], 1)
    return 2


def assert_blank(result):
    for array in arrays_in(result):
        assert np.all(np.isnan(array) if is_floating(array) else array == -1)


def assert_outcome(op, result, status, expected, operands):
    assert_array(status, expected.shape, np.int32)
    assert status.tolist() == expected.tolist()
    op.verify(select(result, expected == 0), select(operands, expected == 0))
    if op.function != "lu_factor":
        assert_blank(select(result, expected != 0))


def status_in(error, device):
    """The error's status may be on the host or on the input's device."""
    return (NumpyDevice() if isinstance(error.status, np.ndarray) else device).get(error.status)


@pytest.mark.parametrize(("count", "n"), ROUTES)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(PIVOTING), ids=str)
def test_the_status_is_the_first_failing_pivot(device, rng, op, dtype, count, n):
    operands = op.operands(rng, dtype, (count,), n)
    matrices = operands[op.pivots_on]
    expected = np.zeros(count, int)
    for index, k in [(0, n), (count - 1, 1), (count // 4, n // 2 + 1)][::-1]:
        if expected[index] == 0:
            zero_line(matrices[index], k - 1)
            expected[index] = k
    zero_line(matrices[-1], n - 1)
    assert_outcome(op, *device.call(op.with_status, *operands), expected, operands)


@pytest.mark.parametrize(("count", "n"), ROUTES)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_non_finite_input(device, rng, op, dtype, count, n):
    operands = op.operands(rng, dtype, (count,), n)
    corner = (0, n - 1) if op.options.get("upper") else (n - 1, 0)
    nans, infinities = [0, *range(5, count, 9)], [2, *range(7, count, 9)]
    for index in nans:
        operands[0][index][corner] = complex(1, np.nan) if dtype.kind == "c" else np.nan
    for index in infinities:
        operands[0][index][corner] = np.inf if index % 2 else -np.inf
    bad = np.isin(np.arange(count), nans + infinities)

    if op.rejects_non_finite:
        assert_outcome(op, *device.call(op.with_status, *operands), -2 * bad, operands)
    else:
        result = device.call(op, *operands)
        op.verify(select(result, ~bad), select(operands, ~bad))
        for index in nans:
            assert any(np.isnan(array[index]).any() for array in arrays_in(result))


@pytest.mark.parametrize("op", FALLIBLE, ids=str)
def test_a_failure_raises_by_default(device, rng, op):
    operands = op.operands(rng, np.float64, (20, 14), 3)
    expected = np.zeros((20, 14), int)
    for index in [(17, 11), (17, 13), (18, 0), (18, 5), (18, 6), (19, 4), (19, 9)]:
        expected[index] = spoil(op, operands, index)
    with pytest.raises(ms.LinAlgError) as caught:
        device.call(op, *operands)

    message = str(caught.value)
    assert op.function in message
    assert re.search(r"\b7\b", message), "how many failed"
    assert re.search(r"\b17, ?11\b", message), "the first one's index"
    cause = "finite|NaN" if expected.min() < 0 else "singular|pivot|positive definite"
    assert re.search(cause, message)
    status = status_in(caught.value, device)
    assert_array(status, (20, 14), np.int32)
    assert status.tolist() == expected.tolist()


# The last two reach the vendor's routines, for some operations each.
@pytest.mark.parametrize(("count", "n"), [*ROUTES, (2, 110), (1, 330)])
@pytest.mark.parametrize("op", SPOILABLE, ids=str)
@pytest.mark.exhaustive
def test_every_route_raises_for_its_own_failures_alone(device, rng, op, count, n):
    operands = op.operands(rng, np.float32, (count,), n)
    spoilt = [array.copy() for array in operands]
    spoil(op, spoilt, count - 1)
    with pytest.raises(ms.LinAlgError, match=f"1 of {count} "):
        device.call(op, *spoilt)
    op.exercise(device, operands)


@pytest.mark.parametrize("op", FALLIBLE, ids=str)
def test_check_false_does_not_raise(device, rng, op):
    operands = op.operands(rng, np.float64, (3,), 3)
    spoil(op, operands, 1)
    result = device.call(op, *operands, check=False)
    op.verify(select(result, [0, 2]), select(operands, [0, 2]))
    if op.function != "lu_factor":
        assert_blank(select(result, 1))


@pytest.mark.parametrize(
    ("batch", "n"), [((), 3), ((2, 3), 3), ((2, 3), 40), ((0,), 3), ((2,), 0)], ids=str
)
@pytest.mark.parametrize("op", FALLIBLE, ids=str)
def test_success_is_a_zero_for_each_matrix(device, rng, op, batch, n):
    operands = op.operands(rng, np.float32, batch, n)
    result, status = device.call(op.with_status, *operands)
    op.verify(result, operands)
    assert_array(status, batch, np.int32)
    assert not status.any()


@pytest.mark.parametrize("right_hand_sides", [1, 70])
@pytest.mark.parametrize("n", [3, 12, 40])
@pytest.mark.parametrize("op", [op for op in PIVOTING if "solve" in op.function], ids=str)
def test_a_broadcast_matrix_fails_wherever_it_is_used(device, rng, op, n, right_hand_sides):
    operands = op.operands(
        rng, np.float32, (3, 1), n, second_batch=(5,), right_hand_sides=right_hand_sides
    )
    failed = spoil(op, operands, (1, 0))
    x, status = device.call(op.with_status, *operands)
    assert status.tolist() == [[0] * 5, [failed] * 5, [0] * 5]
    assert_blank(x[1])
    with pytest.raises(ms.LinAlgError, match="5 of 15"):
        device.call(op, *operands)
    op.verify(x[::2], (*select(operands[:-1], slice(None, None, 2)), operands[-1]))


def test_a_single_failure_has_a_scalar_status(device):
    with pytest.raises(ms.LinAlgError, match="inv") as caught:
        device.call(ms.inv, np.ones((2, 2)))
    assert status_in(caught.value, device).tolist() == 2


def test_one_failure_at_the_end_of_a_long_stack_is_found(device):
    a = rep(np.eye(2, dtype=np.float32), 100_003)
    a[-1] = 0
    with pytest.raises(ms.LinAlgError, match=r"100,?002"):
        device.call(ms.inv, a)


def test_with_status_takes_out(device):
    out = device.put(np.zeros((2, 1, 1)))
    result, status = ms.with_status.inv(device.put(np.array([[[4.0]], [[0.0]]])), out=out)
    assert result is out
    np.testing.assert_array_equal(device.get(out).ravel(), [0.25, np.nan])
    assert device.get(status).tolist() == [0, 1]


def test_the_error_is_numpys_and_crosses_processes():
    with pytest.raises(np.linalg.LinAlgError) as caught:
        ms.inv([np.eye(2), np.zeros((2, 2))])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert type(copy) is ms.LinAlgError
    assert str(copy) == str(caught.value)
    assert copy.status.tolist() == [0, 1]
