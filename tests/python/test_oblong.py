"""Long matrices, which are reduced by blocks, and matrices that many problems share."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, with_dtypes
from operations.operation import select
from operations.qr import judge_lstsq, judge_qr
from operations.svd import judge_matrix_rank, judge_pinv
from support import layouts
from support.checks import assert_close, assert_same_bits, widen
from support.matrices import OUTER_DTYPES, Source, gaussian
from support.stacks import check_bad_neighbours, check_every_kind, check_every_layout

NAMES = ["qr", "svd-thin", "svdvals", "pinv", "matrix_rank", "cond"]
SOLVERS = [BY_NAME["lstsq"], BY_NAME["lstsq-full-rank"]]
LONG = [BY_NAME[name] for name in NAMES] + SOLVERS


@pytest.mark.parametrize("shape", [(9001, 2), (1500, 11), (800, 50), (3, 4001), (21, 700)], ids=str)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(LONG), ids=str)
@pytest.mark.exhaustive
def test_hard_input(device, rng, op, dtype, shape):
    check_every_kind(device, op, rng, dtype, *shape)


def test_r_alone_is_that_of_the_whole_decomposition(rng, dtype):
    for shape in [(2500, 11), (11, 2500)]:
        a = gaussian(rng, (2, *shape), dtype)
        assert_same_bits(ms.qr(a, mode="r"), ms.qr(a).R)


@pytest.mark.parametrize("columns", range(1, 19))
def test_every_width_of_a_panel(rng, dtype, columns):
    for op in (BY_NAME["qr"], BY_NAME["lstsq"]):
        rows = 12_000 // columns + columns
        operands = op.operands(rng, dtype, (), rows, columns, right_hand_sides=columns)
        op.verify(op(*operands), operands)


@pytest.mark.parametrize("shape", [(1300, 9), (5, 1300)], ids=str)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(LONG, OUTER_DTYPES), ids=str)
def test_layouts_and_bad_neighbours(device, rng, op, dtype, shape):
    operands = op.operands(rng, dtype, (11,), *shape)
    check_every_layout(device, op, select(operands, slice(2)))
    # The GPU has kernels of its own for just the tall solves.
    if not device.is_cuda or (op in SOLVERS and shape[0] > shape[1]):
        check_bad_neighbours(device, op, operands)


@pytest.mark.parametrize("shape", [(1300, 9), (9, 1300)], ids=str)
def test_each_column_keeps_its_own_scale(rng, dtype, shape):
    info = np.finfo(dtype)
    scales = np.ldexp(1.0, np.resize([info.maxexp - 12, 0, info.minexp + 30], shape[1]))
    scales[: shape[0] * (shape[0] < shape[1])] = 1
    a = gaussian(rng, shape, dtype)
    q, r = result = ms.qr((a * scales).astype(dtype))
    judge_qr(result._replace(Q=q, R=(r / scales).astype(dtype)), a)


@pytest.mark.parametrize("full_rank", [False, True])
def test_norms_that_the_type_cannot_hold(device, rng, dtype, full_rank):
    a = np.sign(gaussian(rng, (3000, 4), dtype).real).astype(dtype) * (np.finfo(dtype).max / 4)
    b = a[:, :1] + a[:, 1:2] + a[:, 2:3] + a[:, 3:]
    x, rank = device.call(ms.lstsq, a, b, full_rank=full_rank)
    assert_close(x, 1, ulps=300)
    assert rank == ms.matrix_rank(a) == 4


def test_a_long_sum_of_equal_terms_keeps_its_digits():
    ones = np.ones((1_000_000, 1), np.float32)
    assert ms.lstsq(ones, ones).solution.item() == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("shape", [(900, 12), (12, 900), (200, 140)], ids=str)
@pytest.mark.parametrize("column", [0, 59])
def test_a_non_finite_side_fails_only_its_own_problem(device, rng, dtype, shape, column):
    source = Source(rng, dtype, (), *shape, right_hand_sides=60, second_batch=(3,))
    a, b = source.general(), source.right_hand_side()
    b[1, -1, column] = np.inf
    result, status = device.call(ms.with_status.lstsq, a, b)
    assert (status.tolist(), result.rank.tolist()) == ([0, -2, 0], [min(shape), -1, min(shape)])
    assert np.isnan(result.solution[1]).all()
    judge_lstsq(select(result, slice(None, None, 2)), a, b[::2])


@pytest.mark.once
@pytest.mark.parametrize("shape", [(290, 270), (520, 540)], ids=str)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(SOLVERS, OUTER_DTYPES), ids=str)
def test_large_least_squares(device, rng, op, dtype, shape):
    for kind in {"plain", "half-rank"} & set(op.kinds):
        op.exercise(device, op.operands(rng, dtype, (), *shape, kind=kind))


@pytest.mark.parametrize("factor", [0.3, 0.7, 0.9, 1.1, 1.5, 3, 10])
@pytest.mark.parametrize("n", [40, 70])
def test_the_bound_that_skips_the_svd_never_hides_a_cut(device, rng, dtype, factor, n):
    """With all the other values equal, the Frobenius norm is furthest from the 2-norm."""
    u, v = (np.linalg.qr(gaussian(rng, (rows, n), dtype)).Q for rows in (200, n))
    for others in (1, 0.1):
        a = (u * np.array([1, *[others] * (n - 2), 1e-3 * factor])).astype(dtype) @ v
        assert device.call(ms.lstsq, a, a[:, 0], rtol=1e-3).rank == n - 1 + (factor > 1)


@pytest.mark.parametrize("shape", [(5, 4), (12, 9), (40, 40), (30, 700)], ids=str)
@pytest.mark.parametrize("dtype", OUTER_DTYPES, ids=str)
@pytest.mark.parametrize("batch", [(), (2, 1)], ids=str)
def test_one_matrix_with_many_tolerances(device, rng, dtype, shape, batch):
    order = min(shape)
    u, v = (np.linalg.qr(gaussian(rng, (*batch, rows, order), dtype)).Q for rows in shape)
    a = ((u * 0.1 ** (np.arange(order) % 4)) @ v.mT).astype(dtype)
    b = gaussian(rng, (shape[0], 1), dtype)
    rtol = np.array([1e-5, 0.3, 0.003, 1e-5, 0.03, 0.3], np.finfo(dtype).dtype)
    rank, inverse = (device.call(f, a, rtol=rtol) for f in (ms.matrix_rank, ms.pinv))
    result = device.call(ms.lstsq, a, b, rtol=rtol)
    for k, one in enumerate(rtol):
        index = (slice(None), slice(k, k + 1)) if batch else k
        judge_matrix_rank(rank[index], a, one)
        judge_pinv(inverse[index], a, one)
        judge_lstsq(select(result, index), a, b, one)


@pytest.mark.once
def test_a_small_matrix_with_very_many_tolerances(device):
    a = np.diag(np.arange(32, 0, -1, dtype=np.float32))
    cut = np.arange(20_000) % 32
    rtol = ((cut + 0.5) / 32).astype(np.float32)
    assert np.array_equal(device.call(ms.matrix_rank, a, rtol=rtol), 32 - cut)
    x, rank = device.call(ms.lstsq, a, a.diagonal(), rtol=rtol)
    assert_close(x + 1, (np.arange(32) < rank[:, None]) + 1.0)
    assert np.array_equal(rank, 32 - cut)


@pytest.mark.once
def test_a_large_matrix_with_many_tolerances(device):
    a = np.diag(np.arange(520, 0, -1, dtype=np.float32))
    rtol = np.array([0.5, 100.5, 300.5, 519.5], np.float32) / 520
    assert device.call(ms.matrix_rank, a, rtol=rtol).tolist() == [520, 420, 220, 1]


@pytest.mark.usefixtures("restore_threads")
@pytest.mark.parametrize("second_batch", [(13,), (4, 13)], ids=str)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(SOLVERS, OUTER_DTYPES), ids=str)
def test_a_shared_matrix_on_any_count_of_threads(rng, op, dtype, second_batch):
    batch = (4, 1) * (len(second_batch) - 1)
    operands = op.operands(rng, dtype, batch, 700, 20, second_batch=second_batch)
    ms.set_num_threads(1)
    alone = op(*operands)
    op.verify(alone, operands)
    ms.set_num_threads(3)
    assert_same_bits(op(*operands), alone)


@pytest.mark.parametrize("shape", [(32, 24), (24, 32), (200, 3), (500, 2), (300, 1)], ids=str)
@pytest.mark.parametrize("sides", [1, 3, 40])
@pytest.mark.parametrize("op", SOLVERS, ids=str)
def test_the_pieces_of_a_shared_small_matrix_round_alike(rng, op, dtype, shape, sides):
    a, b = op.operands(rng, dtype, (), *shape, right_hand_sides=sides)
    count = 2**20 // (shape[1] * sides * dtype.itemsize) + 3
    for layout in (np.copy, layouts.transposed):
        x = op(a, np.broadcast_to(layout(b), (count, *b.shape))).solution
        assert np.array_equal(x, np.broadcast_to(x[0], x.shape))


def test_a_graded_column_below_the_range_of_its_squares(rng, dtype):
    """The second column is tiny only once the first has been taken out of it."""
    a = gaussian(rng, (2000, 2), dtype) * np.finfo(dtype).tiny ** 0.6
    a[:, 0], a[0] = 0, 1
    expected = np.sqrt((abs(widen(a[1:, 1])) ** 2).sum())
    assert_close(abs(ms.qr(a, mode="r")[1, 1]), expected)
