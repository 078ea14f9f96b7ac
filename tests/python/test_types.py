"""Promotion, which is NumPy's for every array library."""

import numpy as np
import pytest

import matstack as ms
from operations import FUNCTIONS
from operations.operation import is_floating
from support.checks import assert_array


def whole_operands(rng, op):
    """Small whole numbers, which every type here holds exactly."""
    operands = op.operands(rng, np.float64, (5,), 3)
    return tuple(np.round(16 * x) if is_floating(x) else x for x in operands)


def cast(operands, *dtypes):
    """The first operand gets the first type, and the other floating ones the last."""
    return tuple(
        x.astype(dtypes[-1 if i else 0]) if is_floating(x) else x for i, x in enumerate(operands)
    )


@pytest.mark.parametrize(
    ("given", "computed"),
    [("int8", "float64"), ("int32", "float64"), ("int64", "float64"), ("float16", "float32")],
)
@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_other_types_are_promoted(device, rng, op, given, computed):
    operands = whole_operands(rng, op)
    op.verify(device.call(op, *cast(operands, given)), cast(operands, computed))


@pytest.mark.parametrize(
    ("one", "other", "computed"),
    [
        ("float32", "float64", "float64"),
        ("float32", "complex64", "complex64"),
        ("float64", "complex64", "complex128"),
        ("complex64", "complex128", "complex128"),
        ("float32", "int64", "float64"),
        ("complex64", "int32", "complex128"),
        ("float16", "float32", "float32"),
        ("float16", "float64", "float64"),
    ],
)
def test_mixed_types_are_promoted(device, rng, one, other, computed):
    for op in FUNCTIONS:
        operands = whole_operands(rng, op)
        if len(operands) > 1:
            print("function:", op)
            for dtypes in [(one, other), (other, one)]:
                op.verify(device.call(op, *cast(operands, *dtypes)), cast(operands, computed))


@pytest.mark.parametrize("given", [bool, np.uint8])
def test_unsigned_types_give_negative_results(device, given):
    inverse = device.call(ms.inv, np.array([[1, 1], [0, 1]], given))
    assert_array(inverse, (2, 2), np.float64)
    assert inverse.tolist() == [[1, -1], [0, 1]]


def test_half_precision_is_not_used_for_arithmetic(device):
    a = np.full((2, 2), 1025, np.float16)
    assert np.all(device.call(ms.matmul, a, a) == 2 * 1025**2)


def test_bfloat16_gives_float32(torch_device):
    a = torch_device.put(np.diag([2.0, 4.0])).bfloat16()
    inverse = torch_device.get(ms.inv(a))
    assert_array(inverse, (2, 2), np.float32)
    assert inverse.tolist() == [[0.5, 0], [0, 0.25]]


def test_lists_and_tuples_give_numpy_arrays():
    x = ms.solve([[2, 0], [0, 4]], (1, 2j))
    assert_array(x, (2,), np.complex128)
    assert x.tolist() == [0.5, 0.5j]


@pytest.mark.parametrize("given", [np.int32, np.int64])
def test_pivots_take_no_part_in_promotion(device, given):
    lu, b = np.float32([[2, 0], [0, 4]]), np.float32([4, 2])
    x = device.call(ms.lu_solve, lu, np.array([1, 1], given), b)
    assert_array(x, (2,), np.float32)
    assert x.tolist() == [1, 1]
