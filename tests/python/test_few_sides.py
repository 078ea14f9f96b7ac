"""Solves with few right-hand sides, which read their factors in place."""

import itertools

import numpy as np
import pytest

import matstack as ms
from operations import OPERATIONS, with_dtypes
from operations.triangular import judge_solve_triangular
from support import layouts
from support.checks import assert_close, assert_solves, widen
from support.matrices import OUTER_DTYPES, Source, gaussian, rep
from support.stacks import check_bad_neighbours, check_every_kind, check_every_layout

FUNCTIONS = ("solve_triangular", "cholesky_solve", "lu_solve")
SOLVES = [op for op in OPERATIONS if op.function in FUNCTIONS]
# Triangles in bands, and every solve in place.
ROUTES = [(19, 21), (3, 101)]


@pytest.mark.parametrize(("n", "sides"), [(13, 1), (30, 2), (97, 1), (104, 5)])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(SOLVES), ids=str)
def test_hard_input(device, rng, op, dtype, n, sides):
    check_every_kind(device, op, rng, dtype, n, right_hand_sides=sides)


@pytest.mark.parametrize(("count", "n"), ROUTES)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(SOLVES, OUTER_DTYPES), ids=str)
def test_layouts(device, rng, op, dtype, count, n):
    check_every_layout(device, op, op.operands(rng, dtype, (count,), n, right_hand_sides=2))


@pytest.mark.parametrize("n", [21, 101])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(SOLVES, OUTER_DTYPES), ids=str)
def test_bad_neighbours(device, rng, op, dtype, n):
    check_bad_neighbours(device, op, op.operands(rng, dtype, (19,), n, right_hand_sides=1))


@pytest.mark.parametrize("count", [1, 17])
def test_every_length_of_the_short_block(device, rng, dtype, count):
    """The other triangle and a unit diagonal hold NaN, which must not be used."""
    for n, upper, unit in itertools.product(range(24, 50), [False, True], [False, True]):
        a = np.eye(n, dtype=dtype) * 2 + gaussian(rng, (count, n, n), dtype) / n
        b = gaussian(rng, (count, n, 1), dtype)
        unused = np.tri(n, k=unit - 1, dtype=bool)
        spoilt = np.where(unused if upper else unused.T, np.nan, a)
        for given in (spoilt, layouts.transposed(spoilt)):
            x = device.call(ms.solve_triangular, given, b, upper=upper, unit_diagonal=unit)
            judge_solve_triangular(x, a, b, upper=upper, unit_diagonal=unit)


@pytest.mark.parametrize(("count", "n"), ROUTES)
def test_lazily_conjugated_operands(torch, rng, count, n):
    source = Source(rng, np.complex64, (count,), n, right_hand_sides=1)
    a, b = source.triangular(upper=False), source.right_hand_side()
    x = ms.solve_triangular(torch.tensor(a).conj(), torch.tensor(b).conj(), upper=False)
    judge_solve_triangular(x.numpy().conj(), a, b, upper=False)


@pytest.mark.parametrize(("count", "n"), ROUTES)
def test_statuses(device, dtype, count, n):
    a, b = rep(np.tri(n, dtype=dtype), count), np.ones(n, dtype)
    a[:3, 7, 7] = a[:3, -1, -1] = 0
    a[1, -1, 0], a[2, 9, 2] = np.nan, np.inf
    rest = [0] * (count - 3)
    x, status = device.call(ms.with_status.solve_triangular, a, b, upper=False)
    assert status.tolist() == [8, 0, 8, *rest]
    assert np.isnan(x[::2][:2]).all()
    assert np.isnan(x[1, -1])
    assert device.call(ms.with_status.cholesky_solve, a, b)[1].tolist() == [8, -2, -2, *rest]


def test_statuses_of_lu_factors(device, dtype):
    lu, pivots = rep(np.eye(70, dtype=dtype), 4), np.tile(np.arange(70, dtype=np.int32), (4, 1))
    lu[:2, 5, 5], lu[1, 60, 3], pivots[2, 9] = 0, np.nan, 70
    for adjoint in (False, True):
        x, status = device.call(
            ms.with_status.lu_solve, lu, pivots, np.ones(70, dtype), adjoint=adjoint
        )
        assert status.tolist() == [6, 0, 10, 0]
        assert np.isnan(x).any(axis=-1).tolist() == [True, True, True, False]


@pytest.mark.parametrize(("count", "n"), ROUTES)
def test_the_ends_of_the_range(device, dtype, count, n):
    info = np.finfo(dtype)
    for scale in (64 * info.smallest_subnormal, 2.0 ** (info.maxexp - 8)):
        a = rep(np.tri(n, dtype=dtype) * scale, count)
        assert_close(device.call(ms.solve_triangular, a, a[0].sum(axis=-1), upper=False), 1)

    # Each right-hand side and each pivot has a scale of its own.
    a = rep(np.diag(np.resize([1, info.tiny / 4], n)).astype(dtype), count)
    expected = np.array([info.max / 2, 0.25], dtype)
    b = a[0].diagonal()[:, None] * expected
    assert_close(device.call(ms.solve_triangular, a, b, upper=True), expected)


def test_a_shared_matrix_whose_rows_need_scaling(device, rng, dtype):
    reach = np.finfo(dtype).maxexp * 3 // 4
    rows = np.ldexp(1.0, rng.integers(-reach, reach, (70, 1)))
    source = Source(rng, dtype, (), 70, right_hand_sides=1, second_batch=(3,))
    a, b = source.general(), source.right_hand_side()
    x = device.call(ms.solve, (a * rows).astype(dtype), (b * rows).astype(dtype))
    assert_solves(widen(a), x, b)
