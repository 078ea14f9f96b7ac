"""Where pinv, matrix_rank and lstsq cut singular values, and cond."""

import numpy as np
import pytest

import matstack as ms
from support.checks import assert_array, assert_close, diagonal
from support.matrices import rep


def rank_by_pinv(device, a, **options):
    return np.count_nonzero(abs(diagonal(device.call(ms.pinv, a, **options))) > 1e-3, axis=-1)


def rank_by_matrix_rank(device, a, **options):
    return device.call(ms.matrix_rank, a, **options)


def rank_by_lstsq(device, a, **options):
    x, rank = device.call(ms.lstsq, a, np.ones(a.shape[-2], a.dtype), **options)
    assert np.array_equal(np.count_nonzero(abs(x) > 1e-3, axis=-1), rank)
    return rank


@pytest.fixture(params=[rank_by_pinv, rank_by_matrix_rank, rank_by_lstsq])
def rank_of(request, device):
    """Of a diagonal matrix with entries below 1000."""
    return lambda a, **options: request.param(device, a, **options).tolist()


@pytest.mark.parametrize("shape", [(3, 3), (12, 3), (3, 12), (65, 7), (40, 50)], ids=str)
def test_the_default_cut_is_the_larger_size_times_eps(rank_of, dtype, shape):
    a = np.zeros((5, *shape), dtype)
    cut = 8 * max(shape) * np.finfo(dtype).eps
    a[:, 0, 0], a[:, 1, 1], a[:, 2, 2] = 8, 1.2 * cut, 0.8 * cut
    assert rank_of(a) == [2] * 5


@pytest.mark.parametrize("wide", [False, True])
def test_the_default_cut_is_at_most_the_root_of_eps(rank_of, wide):
    a = np.zeros((20_000, 3), np.float32)
    cut = 8 * np.finfo(np.float32).eps ** 0.5
    a[0, 0], a[1, 1], a[2, 2] = 8, 1.2 * cut, 0.8 * cut
    assert rank_of(a.T if wide else a) == 2


@pytest.mark.once
def test_long_regressions_in_single_precision(device):
    t = np.linspace(0, 100, 100_000, dtype=np.float32)
    line = device.call(ms.lstsq, np.stack([np.ones_like(t), t], axis=1), 3 + 2 * t)
    assert line.solution.tolist() == pytest.approx([3, 2], rel=1e-3)
    ones = np.ones(9_000_000, np.float32)
    mean = device.call(ms.lstsq, ones[:, None], ones)
    assert (mean.solution.item(), mean.rank) == (pytest.approx(1, rel=1e-3), 1)


def test_rtol_is_relative_to_the_largest_value(rank_of, dtype):
    a = np.diag([64, 8, 1, 2.0**-40]).astype(dtype)
    assert [rank_of(a, rtol=rtol) for rtol in (0, 1e-3, 0.1, 0.5, 2)] == [4, 3, 2, 1, 0]


def test_zero_never_counts(rank_of):
    assert rank_of(np.zeros((3, 3)), rtol=0) == 0
    assert rank_of(np.diag([1.0, 0]), rtol=0) == 1


@pytest.mark.parametrize("n", [3, 40])
def test_rtol_broadcasts_over_the_batch(rank_of, dtype, n):
    a = np.broadcast_to(np.diag([64, 8, 1] + [0] * (n - 3)).astype(dtype), (2, 3, n, n))
    rtol = np.array([1e-3, 0.1, 0.5])
    assert rank_of(a, rtol=rtol) == [[3, 2, 1]] * 2
    assert rank_of(a, rtol=rtol[:2, None].astype(np.float32)) == [[3] * 3, [2] * 3]


def test_rtol_takes_no_part_in_promotion(device):
    a = rep(np.eye(2, dtype=np.float32), 3)
    assert_array(device.call(ms.pinv, a, rtol=np.full(3, 0.1)), a.shape, np.float32)


def test_an_rtol_that_does_not_broadcast(rank_of):
    with pytest.raises(ValueError, match="rtol"):
        rank_of(rep(np.eye(2), 3), rtol=np.full(2, 0.1))


@pytest.mark.parametrize("bad", [np.nan, -0.5])
def test_a_bad_rtol_is_refused_in_an_array_as_when_it_is_a_number(rank_of, bad):
    for rtol in (bad, np.array([0.1, bad, 0.1])):
        with pytest.raises(ValueError, match=f"rtol is {bad}, expected 0 or more"):
            rank_of(rep(np.eye(2), 3), rtol=rtol)


@pytest.mark.cuda
@pytest.mark.parametrize("n", [2, 40])
def test_a_bad_rtol_fails_its_matrix_where_the_call_cannot_wait(gpu, n):
    a, rtol = rep(np.eye(n), 4), np.array([0.1, np.nan, 0.1, -1])
    for function, *rest in [("matrix_rank",), ("pinv",), ("lstsq", np.ones(n))]:
        _, status = gpu.call(getattr(ms.with_status, function), a, *rest, rtol=rtol)
        assert status.tolist() == [0, -2, 0, -2]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("columns", [1, 70])
@pytest.mark.parametrize(
    "shape", [(2, 2), (9, 3), (3, 9), (50, 40), (300, 260), (70_000, 2)], ids=str
)
def test_lstsq_fails_where_b_is_not_finite(device, shape, columns, shared, bad):
    count = 3 if shape[0] > 100 else 20
    a = rep(np.eye(*shape, dtype=np.float32), 1 if shared else count)
    a[:, 1, 1] = 0
    b = np.ones((count, shape[0], columns), np.float32)
    b[1, -1, -1] = bad
    (x, rank), status = device.call(ms.with_status.lstsq, a, b)
    failed = np.arange(count) == 1
    assert status.tolist() == (-2 * failed).tolist()
    assert rank.tolist() == np.where(failed, -1, min(shape) - 1).tolist()
    assert np.isnan(x[failed]).all()
    assert np.isfinite(x[~failed]).all()
    assert np.isnan(device.call(ms.lstsq, a, b, check=False).solution[failed]).all()


def test_a_known_pseudo_inverse(device):
    a = np.outer([1, 2j, 2], [3, 4])
    assert_close(device.call(ms.pinv, a), a.conj().T / 225)


@pytest.mark.parametrize("n", [2, 7, 32, 40])
def test_cond_of_diagonal_matrices(device, dtype, n):
    a = rep(4 * np.eye(n, dtype=dtype), 4)
    a[1, 0, 0], a[2, 0, 0], a[3] = -0.125, 0, 0
    cond = device.call(ms.cond, a)
    assert_close(cond[:2], [1, 32])
    assert cond[2:].tolist() == [np.inf, np.inf]


@pytest.mark.parametrize("n", [2, 7, 40])
def test_singular_values_beyond_the_range_do_not_spoil_ratios(device, dtype, n):
    """The matrix is a multiple of an orthogonal one, with a norm that the type cannot hold."""
    a = np.eye(n)
    a[:2, :2] = [[1, 1], [1, -1]]
    a = rep(a.astype(dtype) * np.finfo(dtype).max, 3)
    assert device.call(ms.matrix_rank, a).tolist() == [n] * 3
    assert_close(device.call(ms.cond, a), 1 if n == 2 else 2**0.5)
