"""What is particular to the triangular functions: their combinations of options, and range."""

import itertools

import numpy as np
import pytest

import matstack as ms
from operations.triangular import judge_inv_triangular, judge_solve_triangular
from support.checks import assert_close
from support.matrices import Source, rep

ROUTES = [2, 4, 7, 16, 32, 40]


@pytest.mark.parametrize("n", ROUTES)
def test_every_combination_of_options(device, rng, dtype, n):
    source = Source(rng, dtype, (9,), n)
    a, b = source.triangular(upper=True) + source.triangular(upper=False), source.right_hand_side()
    a[:, range(n), range(n)] = 2j if dtype.kind == "c" else -2
    for upper, unit in itertools.product([False, True], repeat=2):
        options = {"upper": upper, "unit_diagonal": unit}
        print("options:", options)
        judge_inv_triangular(device.call(ms.inv_triangular, a, **options), a, **options)
        for left, sides in [(True, b), (False, b.mT)]:
            x = device.call(ms.solve_triangular, a, sides, left=left, **options)
            judge_solve_triangular(x, a, sides, left=left, **options)


def test_a_vector_on_either_side(device):
    a, b = rep(np.array([[1.0, 2], [0, 4]]), 2), np.array([2.0, 8])
    assert device.call(ms.solve_triangular, a, b, upper=True).tolist() == [[-2, 2]] * 2
    assert device.call(ms.solve_triangular, a, b, upper=True, left=False).tolist() == [[2, 1]] * 2


def test_the_triangle_must_be_named():
    with pytest.raises(TypeError, match="upper"):
        ms.solve_triangular(np.eye(2), np.eye(2))
    with pytest.raises(TypeError, match="upper"):
        ms.inv_triangular(np.eye(2))


def test_a_mismatch_on_the_right(device):
    with pytest.raises(ValueError, match=r"solve_triangular.*\bb\b"):
        device.call(ms.solve_triangular, np.eye(7), np.ones((7, 5)), upper=True, left=False)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("n", ROUTES)
def test_the_first_zero_on_the_diagonal_is_reported(device, n, upper):
    """Back substitution meets the last one first."""
    a = np.diag([0.0] + [1] * (n - 2) + [0])
    assert device.call(ms.with_status.solve_triangular, a, a, upper=upper)[1] == 1
    assert device.call(ms.with_status.inv_triangular, a, upper=upper)[1] == 1


@pytest.mark.parametrize("n", ROUTES)
def test_a_nan_is_not_hidden_by_zeros(device, dtype, n):
    a = rep(np.eye(n, dtype=dtype), 2)
    a[:, -1, 0], a[1, 0, 0] = np.nan, 0
    for x in (
        device.call(ms.solve_triangular, a, np.zeros((n, 1), dtype), upper=False),
        device.call(ms.inv_triangular, a, upper=False),
    ):
        assert np.isnan(x).any(axis=(1, 2)).all()


@pytest.mark.parametrize("n", ROUTES)
def test_a_subnormal_diagonal(device, dtype, n):
    a = rep(np.tri(n, dtype=dtype) * (64 * np.finfo(dtype).smallest_subnormal), 5)
    assert_close(device.call(ms.solve_triangular, a, a[0].sum(axis=-1), upper=False), 1)
