"""What is particular to qr and lstsq: very tall input, range, ranks and minimum norms."""

import numpy as np
import pytest

import matstack as ms
from operations.qr import judge_lstsq, judge_qr
from support.checks import (
    assert_at_most,
    assert_close,
    assert_orthonormal_columns,
    norm,
    product,
    tolerance,
    widen,
)
from support.matrices import Source, gaussian, rep

SHAPES = [(2, 2), (4, 3), (3, 7), (16, 16), (65, 7), (32, 32), (50, 40), (40, 50)]
EITHER_METHOD = pytest.mark.parametrize("full_rank", [False, True])


@pytest.mark.once
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1_000_000, 32), "float32"), ((3, 20_011, 5), "float64"), ((70_001, 17), "complex64")],
    ids=str,
)
def test_very_tall_and_ill_conditioned(device, rng, shape, dtype):
    """Methods that go through aᴴ·a, or through a·r⁻¹, lose orthogonality here."""
    *batch, _, n = shape
    a = gaussian(rng, shape, dtype) @ Source(rng, dtype, tuple(batch), n, kind="steep").general()
    q, r = device.call(ms.qr, a)
    # By the count of columns: a bound that grew with the rows would allow anything.
    bound = 4 * tolerance(r)
    assert not np.tril(r, -1).any()
    assert_orthonormal_columns(q, bound)
    assert_at_most(norm(product(widen(q), widen(r)) - a), bound * norm(a), "the backward error")


@pytest.mark.once
@EITHER_METHOD
def test_very_tall_least_squares(device, rng, full_rank):
    a = gaussian(rng, (100_003, 6), float) @ Source(rng, float, (), 6, kind="graded").general()
    x, rank = device.call(ms.lstsq, a, a.sum(axis=1), full_rank=full_rank)
    assert rank == 6
    assert_at_most(abs(x - 1), 1e-7, "the error")


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_each_column_is_accurate_whatever_its_scale(device, rng, dtype, shape):
    reach = np.finfo(dtype).maxexp * 3 // 4
    scales = 2.0 ** rng.choice([-reach, 0, reach], (9, 1, shape[1]))
    a = (Source(rng, dtype, (9,), *shape).general() * scales).astype(dtype)
    factors = device.call(ms.qr, a)
    judge_qr(factors._replace(R=(factors.R / scales).astype(dtype)), (a / scales).astype(dtype))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_columns_that_are_already_almost_reduced(device, rng, dtype, shape):
    """A reflector with the wrong sign cancels here, and a tiny tail's squares underflow."""
    info = np.finfo(dtype)
    tails = np.array([0, info.tiny, np.sqrt(info.tiny) / 64, info.eps, np.sqrt(info.eps)])
    a = np.eye(*shape) + tails[:, None, None] * gaussian(rng, (5, *shape), dtype)
    a = np.concatenate([a, -a]).astype(dtype)
    judge_qr(device.call(ms.qr, a), a)


def test_an_unknown_mode():
    with pytest.raises(ValueError, match=r"qr.*mode.*economic"):
        ms.qr(np.eye(2), mode="economic")


@EITHER_METHOD
def test_a_line_through_points(device, full_rank):
    a = rep(np.array([[1.0, 0], [1, 1], [1, 2]]), 3)
    x, rank = device.call(ms.lstsq, a, np.array([1.0, 2, 6]), full_rank=full_rank)
    assert x.shape == (3, 2)
    assert_close(x, [0.5, 2.5])
    assert rank.tolist() == [2] * 3


@EITHER_METHOD
def test_a_wide_system_gets_the_shortest_solution(device, full_rank):
    x, rank = device.call(ms.lstsq, np.array([[1, 2j]]), np.array([5.0]), full_rank=full_rank)
    assert_close(x, [1, -2j])
    assert rank == 1


def test_full_rank_cuts_nothing(device):
    a, b = np.diag([1, 1e-30]), np.ones(2)
    x, rank = device.call(ms.lstsq, a, b, full_rank=True)
    assert_close(x, [1, 1e30])
    assert rank == 2


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_full_rank_fails_on_an_exact_zero_in_r(device, rng, shape):
    source = Source(rng, np.float32, (3,), *shape)
    a, b = source.general(), source.right_hand_side()
    a[1, 1, :] = a[1, :, 1] = 0
    (x, rank), status = device.call(ms.with_status.lstsq, a, b, full_rank=True)
    assert status.tolist() == [0, 2, 0]
    assert rank.tolist() == [min(shape), -1, min(shape)]
    assert np.isnan(x[1]).all()
    with pytest.raises(ms.LinAlgError, match="1 of 3"):
        device.call(ms.lstsq, a, b, full_rank=True)


@pytest.mark.parametrize("shape", [(8, 5), (5, 8), (20, 20), (50, 40)], ids=str)
def test_each_matrix_has_its_own_rank(device, rng, dtype, shape):
    (m, n), ranks = shape, np.arange(min(shape) + 1)
    left, right = (np.linalg.qr(gaussian(rng, (size, ranks[-1]), dtype)).Q for size in shape)
    a = np.stack([left[:, :rank] @ right[:, :rank].T for rank in ranks])
    b = gaussian(rng, (m, n), dtype)
    result = device.call(ms.lstsq, a, b)
    assert result.rank.tolist() == ranks.tolist()
    judge_lstsq(result, a, b)


@EITHER_METHOD
def test_a_nan_in_the_right_hand_side_reaches_the_solution(device, full_rank):
    b = np.array([1, 1, np.nan])
    result = device.call(ms.lstsq, np.tri(3, 2), b, full_rank=full_rank, check=False)
    assert np.isnan(result.solution).all()
