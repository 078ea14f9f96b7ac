"""What is particular to the SVD: known values, range, and input that stalls iterations."""

import numpy as np
import pytest

import matstack as ms
from operations.svd import judge_svd, judge_svdvals
from support.checks import assert_at_most, assert_close, assert_orthonormal_columns, tolerance
from support.matrices import Source, rep

ROUTES = [2, 3, 4, 7, 16, 32, 40]


def test_known_singular_values(device, dtype):
    a = np.array([[1, 2], [4, 5], [2, 1]], dtype)
    for matrix in (a, a.T):
        assert_close(device.call(ms.svdvals, matrix), [7.065283497082729, 1.040081297712078])
        assert_close(device.call(ms.svd, matrix).S, [7.065283497082729, 1.040081297712078])


@pytest.mark.parametrize("n", ROUTES)
def test_structured_matrices(device, dtype, n):
    i, j = np.indices((n, n))
    shift = np.eye(n, k=1)
    kahan = 0.8**i * (np.eye(n) - 0.6 * (j > i))
    hilbert = 1 / (1 + i + j)
    bidiagonals = [shift + np.diag(np.arange(n) != zero) for zero in (0, n // 2, n - 1)]
    graded = [0.25 ** (i + j) * (1 + np.eye(n)), 0.25 ** (2 * n - i - j) * (1 + np.eye(n))]
    matrices = [np.eye(n), -np.eye(n), np.diag(np.arange(n)), shift, shift.T, kahan, hilbert]
    a = np.stack([*matrices, *bidiagonals, *graded, (-1) ** (i + j), i + j]).astype(dtype)
    judge_svd(device.call(ms.svd, a), a)
    judge_svdvals(device.call(ms.svdvals, a), a)


@pytest.mark.once
@pytest.mark.parametrize("kind", ["repeated", "clustered", "half-rank"])
@pytest.mark.parametrize("n", [160, 330])
def test_close_values_of_one_large_matrix(device, rng, dtype, n, kind):
    """cuSOLVER's Jacobi takes so many sweeps for these that its own vectors drift apart."""
    a = Source(rng, dtype, (), n, kind=kind).general()
    u, _, vh = result = device.call(ms.svd, a)
    judge_svd(result, a)
    for vectors in (u, vh):
        assert_orthonormal_columns(vectors, tolerance(vectors) / 4)


@pytest.mark.parametrize("n", ROUTES)
def test_columns_whose_squares_leave_the_range(device, rng, dtype, n):
    reach = np.finfo(dtype).maxexp * 3 // 4
    scales = 2.0 ** rng.choice([-reach, 0, reach], (9, 1, n))
    a = (Source(rng, dtype, (9,), n).general() * scales).astype(dtype)
    for matrix in (a, a.mT):
        judge_svd(device.call(ms.svd, matrix), matrix)


@pytest.mark.parametrize("n", ROUTES)
def test_singular_values_near_overflow(device, rng, dtype, n):
    a = Source(rng, dtype, (5,), n, exponent=np.finfo(dtype).maxexp - 2).general()
    judge_svd(device.call(ms.svd, a), a)
    judge_svdvals(device.call(ms.svdvals, a), a)


@pytest.mark.parametrize("n", ROUTES)
def test_subnormal_input(device, dtype, n):
    unit = np.finfo(dtype).smallest_subnormal
    a = np.eye(n)
    a[:2, :2] = [[3, 4], [4, -3]]
    u, s, vh = device.call(ms.svd, rep(a.astype(dtype) * (64 * unit), 5))
    assert_at_most(abs(s / unit - 64 * np.array([5, 5] + [1] * (n - 2))), 1, "the error in units")
    assert_orthonormal_columns(u, tolerance(u))
    assert_orthonormal_columns(vh, tolerance(vh))
