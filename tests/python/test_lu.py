"""What is particular to the LU family: pivots, singular matrices, determinants and range."""

import numpy as np
import pytest
import scipy.linalg

import matstack as ms
from operations import BY_NAME
from operations.lu import judge_lu_factor, judge_solve
from support.checks import assert_array, assert_close, assert_solves, diagonal, widen
from support.matrices import RANK_DEFICIENT, Source, gaussian, rep

ROUTES = [2, 4, 7, 16, 32, 40]


def embed(block, n, dtype, rest=1):
    """Five copies of `block` in the corner of a multiple of the identity."""
    a = np.eye(n, dtype=dtype) * np.array(rest, dtype)
    a[: len(block), : len(block)] = block
    return rep(a, 5)


@pytest.mark.parametrize("n", [1, 3, 20, 40])
@pytest.mark.parametrize("name", ["solve", "lu_solve"])
def test_a_right_hand_side_with_one_axis_is_a_vector(device, rng, name, n):
    op = BY_NAME[name]
    for batch in [(), (n,), (2, 3)]:
        *matrix, b = op.operands(rng, np.float64, batch, n, second_batch=(), right_hand_sides=1)
        x = device.call(op, *matrix, b[:, 0])
        op.verify(x[..., None], (*matrix, b))


@pytest.mark.parametrize("n", ROUTES)
def test_factors_work_in_lu_solve_and_in_lapack(device, rng, dtype, n):
    a, b = BY_NAME["solve"].operands(rng, dtype, (5,), n)
    lu, pivots = device.call(ms.lu_factor, a)
    judge_solve(device.call(ms.lu_solve, lu, pivots, b), a, b)
    judge_solve(scipy.linalg.lu_solve((lu[0], pivots[0]), b[0]), a[0], b[0])


@pytest.mark.parametrize("n", ROUTES)
def test_pivots_are_successive_row_swaps(device, dtype, n):
    cycle = np.roll(np.eye(n, dtype=dtype), 1, axis=1)
    lu, pivots = device.call(ms.lu_factor, rep(cycle, 5))
    assert np.all(pivots == n - 1)
    assert np.all(lu == np.eye(n))


@pytest.mark.parametrize("n", ROUTES)
def test_a_small_leading_entry_is_not_a_pivot(device, dtype, n):
    a = embed([[1e-20, 1], [1, 1]], n, dtype)
    assert_close(device.call(ms.solve, a, a[0].sum(axis=-1)), 1)


@pytest.mark.parametrize("n", ROUTES)
def test_without_pivoting_a_zero_on_the_diagonal_fails(device, dtype, n):
    a = embed([[0, 1], [1, 0]], n, dtype)
    x, status = device.call(ms.with_status.solve, a, a, pivot=False)
    assert np.all(status == 1)
    assert np.isnan(x).all()
    assert np.all(device.call(ms.with_status.lu_factor, a, pivot=False)[1] == 1)


@pytest.mark.parametrize("n", ROUTES)
def test_without_pivoting_rows_stay_in_place(device, dtype, n):
    lu, pivots = device.call(ms.lu_factor, embed([[1, 2], [4, 16]], n, dtype), pivot=False)
    assert np.array_equal(lu, embed([[1, 2], [4, 8]], n, dtype))
    assert np.all(pivots == np.arange(n))


@pytest.mark.parametrize("kind", RANK_DEFICIENT)
@pytest.mark.parametrize("n", [*ROUTES, pytest.param(130, marks=pytest.mark.once)])
def test_a_singular_matrix_keeps_its_factors(device, rng, dtype, n, kind):
    a = Source(rng, dtype, (5,), n, kind=kind).general()
    factors, status = device.call(ms.with_status.lu_factor, a)
    judge_lu_factor(factors, a)
    zeros = diagonal(factors.lu) == 0
    assert np.array_equal(status, np.where(zeros.any(axis=-1), zeros.argmax(axis=-1) + 1, 0))


@pytest.mark.parametrize("kind", ["zero-line", "constant", "zero"])
@pytest.mark.parametrize("n", ROUTES)
def test_a_singular_determinant_is_zero(device, rng, dtype, n, kind):
    a = Source(rng, dtype, (5,), n, kind=kind).general()
    assert np.all(device.call(ms.det, a) == 0)
    sign, log = device.call(ms.slogdet, a)
    assert np.all(sign == 0)
    assert np.all(log == -np.inf)


@pytest.mark.parametrize("adjoint", [False, True])
@pytest.mark.parametrize("n", ROUTES)
def test_a_pivot_outside_the_matrix_fails(device, n, adjoint):
    lu = rep(np.eye(n, dtype=np.float32), 5)
    pivots = np.tile(np.arange(n, dtype=np.int32), (5, 1))
    pivots[0, 0], pivots[1, 1], pivots[3, -1], pivots[4, 0] = n, -1, 2**31 - 1, -(2**31)
    x, status = device.call(ms.with_status.lu_solve, lu, pivots, lu, adjoint=adjoint)
    assert status.tolist() == [1, 2, 0, n, 1]
    assert np.isnan(x[status != 0]).all()
    assert np.array_equal(x[2], lu[2])


@pytest.mark.parametrize("background", [1, 0], ids=["identity", "zero"])
@pytest.mark.parametrize("n", ROUTES)
def test_a_nan_is_not_hidden_by_zeros(device, dtype, n, background):
    """Elimination that skips zero multipliers, or stops at a zero pivot, would lose it."""
    a = rep(background * np.eye(n, dtype=dtype), 4)
    a[0, 0, 0] = a[1, 0, -1] = a[2, -1, 0] = a[3, -1, -1] = np.nan
    for results in (
        device.call(ms.inv, a),
        device.call(ms.solve, a, np.ones(n, dtype)),
        device.call(ms.det, a),
        *device.call(ms.slogdet, a),
    ):
        assert np.isnan(results).reshape(4, -1).any(axis=1).all()
    lu, pivots = device.call(ms.lu_factor, a)
    assert np.isnan(lu).any(axis=(1, 2)).all()
    assert np.all((pivots >= 0) & (pivots < n))


@pytest.mark.parametrize("n", ROUTES)
def test_a_nan_in_a_right_hand_side_stays_in_its_column(device, rng, dtype, n):
    a, b = BY_NAME["solve"].operands(rng, dtype, (5,), n)
    b[:, 0, 1] = np.nan
    x = device.call(ms.solve, a, b)
    assert np.isnan(x[..., 1]).all()
    judge_solve(x[..., ::2], a, b[..., ::2])


@pytest.mark.parametrize("n", [4, 8, 16, 32, 40])
def test_a_determinant_in_range_survives_partial_products_out_of_it(device, dtype, n):
    big = 2.0 ** (np.finfo(dtype).maxexp * 3 // 4)
    values = np.repeat([big, 1 / big], n // 2)
    a = np.stack([np.diag(values), np.diag(values[::-1])]).astype(dtype)
    assert_close(device.call(ms.det, a), 1)
    assert_close(device.call(ms.inv, a), a[::-1])


@pytest.mark.parametrize("n", ROUTES)
def test_a_determinant_out_of_range_keeps_its_logarithm(device, n):
    scales = np.array([1e200, 1e-200])
    a = scales[:, None, None] * np.diag([-1] + [1] * (n - 1))
    assert device.call(ms.det, a).tolist() == [-np.inf, 0]
    sign, log = device.call(ms.slogdet, a)
    assert sign.tolist() == [-1, -1]
    assert_close(log, n * np.log(scales))


@pytest.mark.parametrize("n", ROUTES)
def test_entries_near_overflow(device, dtype, n):
    """The second pivot is twice the largest entry, which the type cannot hold."""
    big = 1.5 * 2.0 ** (np.finfo(dtype).maxexp - 1)
    a = embed([[big, big], [-big, big]], n, dtype, rest=big)
    assert_close(device.call(ms.solve, a, np.full(n, big, dtype))[:, 1:], 1)
    assert_close(device.call(ms.slogdet, a).logabsdet, n * np.log(big) + np.log(2))


@pytest.mark.parametrize("n", ROUTES)
def test_subnormal_pivots(device, dtype, n):
    """Their reciprocals overflow."""
    small = float(np.finfo(dtype).smallest_subnormal) * 64
    a = embed([[2 * small, small], [small, 2 * small]], n, dtype, rest=small)
    assert_close(device.call(ms.solve, a, a[0].sum(axis=-1)), 1)
    assert_close(device.call(ms.slogdet, a).logabsdet, n * np.log(small) + np.log(3))


@pytest.mark.parametrize("n", ROUTES)
def test_an_ill_conditioned_system_is_not_solved_through_the_inverse(device, rng, dtype, n):
    """Multiplying by the inverse, tempting for a broadcast matrix, leaves a large residual here."""
    a = Source(rng, dtype, (), n, kind="graded").general()
    b = a @ gaussian(rng, (70, n, 1), dtype)
    x = device.call(ms.solve, a, b)
    assert_array(x, b.shape, dtype)
    assert_solves(widen(a), x, b)
