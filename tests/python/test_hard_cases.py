"""Inputs on which users have seen other libraries fail."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, FUNCTIONS
from support.checks import assert_at_most, assert_close, assert_orthonormal_columns, tolerance
from support.matrices import gaussian, rep

I2 = np.eye(2)


def dirty_the_allocator(device):
    """Frees blocks of NaN in many sizes, for the next call to get as scratch and as results."""
    nan = device.put(np.full(1, np.nan, np.float32))
    blocks = [nan.repeat(2**power) for power in range(6, 21) for _ in range(3)]
    del blocks


def test_more_matrices_than_a_grid_dimension(device):
    assert np.all(device.call(ms.inv, rep(2 * I2, 65537)) == I2 / 2)


def test_svd_of_infinity_does_not_hang(device):
    a = np.array([[np.inf, 2, 3], [4, 5, 6], [7, 8, 10]])
    result, status = device.call(ms.with_status.svd, a)
    assert status == -2
    assert all(np.isnan(factor).all() for factor in result)


def test_one_failure_does_not_sink_the_batch(device):
    inverse, status = device.call(ms.with_status.inv, np.stack([2 * I2, 0 * I2, 4 * I2]))
    np.testing.assert_array_equal(inverse, [I2 / 2, np.nan * I2, I2 / 4])
    assert status.tolist() == [0, 1, 0]


@pytest.mark.usefixtures("restore_threads")
@pytest.mark.parametrize(("count", "n"), [(30_000, 2), (16, 64)])
def test_failures_on_worker_threads_can_be_caught(device, count, n):
    ms.set_num_threads(4)
    with pytest.raises(ms.LinAlgError) as caught:
        device.call(ms.inv, np.zeros((count, n, n)))
    assert caught.value.status.tolist() == [1] * count


@pytest.mark.parametrize(("count", "n"), [(9, 5), (9, 20), (2, 40), (20, 40)])
@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
@pytest.mark.once
def test_dirty_workspace(device, rng, op, count, n):
    operands = op.operands(rng, np.complex64, (count,), n)
    placed = device.put(operands)
    dirty_the_allocator(device)
    op.verify(device.get(op(*placed)), operands)


def test_product_with_a_conjugated_view(torch_device):
    a, b = torch_device.put((np.full((1, 2, 1), 1j), np.full((1, 3, 1), 1j)))
    assert torch_device.get(ms.matmul(a, b.mH)).tolist() == [[[1, 1, 1], [1, 1, 1]]]


def test_inverting_a_column_major_matrix_in_place(device):
    a = device.put(np.asfortranarray([[1.0, 3], [3, 1]]))
    ms.inv(a, out=a)
    assert_close(device.get(a), np.array([[-1, 3], [3, -1]]) / 8)


def test_a_determinant_that_cofactors_get_wrong(device):
    det = device.call(ms.det, (1e4 + np.eye(3)).astype(np.float32))
    assert det == pytest.approx(30001, rel=2e-3)


@pytest.mark.parametrize("n", [16, 32, 64, 256])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_products_keep_every_bit_of_single_precision(device, dtype, n):
    a = np.full((3, n, n), 1 + 2**-12, dtype)
    assert np.array_equal(device.call(ms.matmul, a, np.eye(n, dtype=dtype)), a)


@pytest.mark.usefixtures("restore_threads")
def test_threads_over_a_threaded_lapack(device):
    ms.set_num_threads(2)
    identity = np.eye(260, dtype=np.float32)
    assert np.all(device.call(ms.inv, rep(2 * identity, 4)) == identity / 2)


def test_a_two_axis_right_hand_side_is_one_matrix(device):
    x = device.call(ms.solve, np.stack([I2, 2 * I2]), np.array([[2.0, 4], [6, 8]]))
    assert x.tolist() == [[[2, 4], [6, 8]], [[1, 2], [3, 4]]]


def test_a_few_matrices_times_many_vectors(device, rng):
    a, b = gaussian(rng, (4, 1, 3, 3), np.float32), gaussian(rng, (4, 70_000, 3, 1), np.float32)
    BY_NAME["matmul"].exercise(device, (a, b))


def test_cholesky_of_nan_fails_on_every_device(device):
    factor, status = device.call(ms.with_status.cholesky, np.diag([4, np.nan]))
    assert status == -2
    assert np.isnan(factor).all()


def test_least_squares_ranks_differ_within_a_stack(device):
    a = np.stack([np.diag([1.0, 2, 4]), np.diag([0.0, 2, 4])])
    for _ in range(5):
        x, rank = device.call(ms.lstsq, a, np.ones((2, 3, 1)))
        assert rank.tolist() == [3, 2]
        np.testing.assert_allclose(x[..., 0], [[1, 0.5, 0.25], [0, 0.5, 0.25]], 0, 1e-14)


def test_rank_deficient_least_squares(device):
    x, rank = device.call(ms.lstsq, np.ones((3, 2)), np.array([1.0, 2, 3]))
    assert rank == 1
    assert_close(x, [1, 1])


def assert_spectrum_of_identity_plus_ones(result):
    w, v = result
    n = w.shape[-1]
    assert_at_most(abs(w - np.array([1] * (n - 1) + [n + 1])), n * tolerance(v), "the error")
    assert_orthonormal_columns(v, tolerance(v))


@pytest.mark.once
@pytest.mark.parametrize(("count", "n"), [(256, 32), (256, 33), (2048, 64)])
def test_many_equal_eigenvalues(device, count, n):
    assert_spectrum_of_identity_plus_ones(device.call(ms.eigh, rep(np.eye(n) + 1, count)))


def test_eigh_with_a_dirty_workspace(device):
    a = device.put(rep(np.eye(40, dtype=np.complex64) + 1, 64))
    dirty_the_allocator(device)
    assert_spectrum_of_identity_plus_ones(device.get(ms.eigh(a)))


def test_eigh_of_more_matrices_than_a_grid_dimension(device):
    w, _ = device.call(ms.eigh, rep(np.array([[2.0, 1], [1, 2]]), 70_000))
    assert_close(w, [1, 3])


@pytest.mark.once
def test_eigh_of_a_stack_whose_workspace_would_overflow_32_bits(device):
    w, v = ms.eigh(device.put(rep(np.eye(4, dtype=np.complex64), 3_000_000)))
    assert np.all(device.get(w) == 1)
    assert_orthonormal_columns(device.get(v[::1001]), 1e-5)


def test_eigvalsh_does_not_swallow_a_nan(device):
    w, status = device.call(ms.with_status.eigvalsh, np.array([[np.nan, 3], [3, 2]]))
    assert status == -2
    assert np.isnan(w).all()


def test_eigenvalues_of_quarter_turns(device):
    w = device.call(ms.eigvals, rep(np.array([[0.0, -1], [1, 0]]), 512))
    assert_close(np.sort(w), [-1j, 1j])
