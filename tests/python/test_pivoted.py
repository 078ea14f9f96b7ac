"""Pivoted QR and Cholesky, and updates of a Cholesky factor."""

import numpy as np
import pytest
import scipy.linalg

import matstack as ms
from operations.pivoted import OTHER_MODES, judge_cholesky_update, judge_qr_pivoted
from support.checks import adjoint, assert_close
from support.matrices import gaussian
from support.smooth import DOUBLES, Case


@pytest.mark.parametrize("shape", [(3, 3), (9, 4), (4, 9), (65, 7), (80, 40), (0, 3), (3, 0)])
@pytest.mark.parametrize("op", OTHER_MODES, ids=str)
def test_the_other_modes_of_qr(device, rng, dtype, op, shape):
    op.exercise(device, op.operands(rng, dtype, (3,), *shape))


@pytest.mark.parametrize("op", OTHER_MODES, ids=str)
def test_derivatives_in_the_other_modes(autodiff, rng, op):
    function, (a,) = Case(op, DOUBLES[0], (4, 2)).problem(rng, np.asarray, batch=())
    direction = rng.standard_normal(a.shape)

    def loss(a):
        return sum((x**3).sum() for x in function(a))

    change = (loss(a + 1e-6 * direction) - loss(a - 1e-6 * direction)) / 2e-6
    assert np.vdot(autodiff.gradient(loss, a), direction) == pytest.approx(change, abs=1e-6)


@pytest.mark.parametrize("shape", [(6, 6), (30, 12), (12, 30), (90, 70)])
def test_qr_chooses_scipys_columns(device, rng, shape):
    a = gaussian(rng, shape, complex)
    expected = scipy.linalg.qr(a, mode="r", pivoting=True)[1]
    assert np.array_equal(device.call(ms.qr_pivoted, a).permutation, expected)


def test_qr_orders_columns_that_are_too_small_to_square(device, rng, dtype):
    exponents = rng.permutation(np.linspace(np.finfo(dtype).minexp + 30, 0, 6).round())
    a = (gaussian(rng, (8, 6), dtype) * 2.0**exponents).astype(dtype)
    result = device.call(ms.qr_pivoted, a)
    judge_qr_pivoted(result, a)
    assert np.array_equal(result.permutation, np.argsort(-exponents))


@pytest.mark.parametrize("n", [6, 20, 70])
def test_cholesky_finds_the_rank(device, rng, dtype, n):
    ranks = np.array([0, 1, n // 2, n])
    basis = np.linalg.qr(gaussian(rng, (n, n), dtype)).Q * (np.arange(n) < ranks[:, None, None])
    a = basis @ adjoint(basis)
    assert np.array_equal(device.call(ms.cholesky_pivoted, a, rtol=1e-4).rank, ranks)


def test_cholesky_takes_a_tolerance_for_each_matrix(device):
    a = np.diag([1.0, 100, 10])
    factor, permutation, rank = device.call(ms.cholesky_pivoted, a, rtol=np.array([0, 0.05, 1]))
    assert rank.tolist() == [3, 2, 0]
    assert permutation.tolist() == [[1, 2, 0]] * 3
    assert_close(factor[1], np.diag([10, 10**0.5, 0]))
    with pytest.raises(ValueError, match="cholesky_pivoted: rtol is -1"):
        device.call(ms.cholesky_pivoted, a, rtol=-1)


@pytest.mark.parametrize("n", [2, 70])
def test_an_indefinite_matrix_is_no_semidefinite_one(device, dtype, n):
    a = np.zeros((4, n, n), dtype)
    a[:, :2, :2] = [[[1, 1], [1, 1]], [[1, 2], [2, 1]], [[0, 1], [1, 0]], [[-1, 0], [0, -1]]]
    (factor, permutation, rank), status = device.call(ms.with_status.cholesky_pivoted, a)
    assert (status != 0).tolist() == [False, True, True, True]
    assert rank.tolist() == [1, -1, -1, -1]
    assert np.isnan(factor[1:]).all()
    assert np.all(permutation[1:] == -1)
    with pytest.raises(ms.LinAlgError, match="not positive semidefinite"):
        device.call(ms.cholesky_pivoted, a)


def test_the_gradient_of_a_factor_of_low_rank(autodiff, rng):
    root, weights = rng.standard_normal((5, 2)), rng.standard_normal((5, 5))

    def loss(root):
        return (ms.cholesky_pivoted(root @ root.T, rtol=1e-8).L[:, :3] ** 3 * 1.0).sum()

    direction = weights[:, :2]
    change = (loss(root + 1e-6 * direction) - loss(root - 1e-6 * direction)) / 2e-6
    assert np.vdot(autodiff.gradient(loss, root), direction) == pytest.approx(change, abs=1e-6)


@pytest.mark.parametrize("n", [3, 70])
@pytest.mark.parametrize("columns", [(), (0,), (1,), (100,)], ids=str)
def test_an_update_by_any_count_of_columns(device, rng, dtype, n, columns):
    factor, v = (
        np.eye(n, dtype=dtype) + np.eye(n, k=-1, dtype=dtype),
        gaussian(rng, (n, *columns), dtype),
    )
    updated = device.call(ms.cholesky_update, factor, v)
    judge_cholesky_update(updated, factor, v if columns else v[:, None])


def test_an_update_may_start_from_nothing(device, rng, dtype):
    v = gaussian(rng, (4, 6), dtype)
    zero = np.zeros((4, 4), dtype)
    judge_cholesky_update(device.call(ms.cholesky_update, zero, v), zero, v)
    assert not device.call(ms.cholesky_update, zero, 0 * v).any()


@pytest.mark.parametrize("requires_grad", [False, True])
def test_r_alone_of_mixed_sizes(torch, rng, requires_grad):
    members = [gaussian(rng, shape, float) for shape in [(4, 3), (2, 5)]]
    batch = ms.Ragged(torch.tensor(x, requires_grad=requires_grad) for x in members)
    q, r, _ = ms.qr_pivoted(batch, mode="r")
    assert q.shapes.tolist() == [[4, 0], [2, 0]]
    for member, found in zip(members, r, strict=True):
        assert_close(found.detach().numpy(), ms.qr_pivoted(member).R)


@pytest.mark.parametrize("downdate", [False, True])
def test_an_update_squares_nothing_unscaled(device, dtype, downdate):
    info, (before, after) = np.finfo(dtype), (5, 4) if downdate else (4, 5)
    scales = 2.0 ** np.array([info.maxexp - 4, info.minexp])[:, None, None]
    factor, v = ((x * scales).astype(dtype) for x in (before, 3))
    assert_close(device.call(ms.cholesky_update, factor, v, downdate=downdate), after * scales)


def test_a_downdate_fails_at_the_first_minor_that_is_not_definite(device):
    v = np.array([[0.5, 0.5, 0.5], [1, 0, 0], [0.8, 0.8, 0], [0, np.nan, 0]])[..., None]
    x, status = device.call(ms.with_status.cholesky_update, np.eye(3), v, downdate=True)
    assert status.tolist() == [0, 1, 2, -2]
    assert np.isnan(x[1:]).all()
