"""The CPU's routes for a lone general eigenproblem, and for the values of triangular matrices."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, with_dtypes
from operations.operation import select
from support import layouts
from support.checks import assert_same_bits
from support.devices import NumpyDevice
from support.matrices import gaussian
from support.stacks import check_every_layout

EIG = [BY_NAME["eig"], BY_NAME["eigvals"]]


@pytest.mark.parametrize("n", [8, 15, 33, 56])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(EIG), ids=str)
def test_a_lone_matrix_of_each_kind(rng, op, dtype, n):
    for kind in op.kinds:
        print("kind:", kind)
        operands = op.operands(rng, dtype, (1,), n, kind=kind)
        op.verify(op(*operands), operands)
    check_every_layout(NumpyDevice(), op, op.operands(rng, dtype, (1,), n))


@pytest.mark.parametrize(("op", "dtype"), with_dtypes(EIG), ids=str)
def test_a_failed_matrix_leaves_nothing_behind_for_the_next(rng, op, dtype):
    (a,) = op.operands(rng, dtype, (3,), 40)
    a[2], a[1, 30, 2] = a[0], np.nan
    result, status = op.with_status(a)
    assert status.tolist() == [0, -2, 0]
    assert_same_bits(select(result, 2), select(result, 0))


def triangles(rng, dtype, n):
    """Upper, lower, diagonal, sparse and permuted ones, with zeros of both signs as values."""
    a = gaussian(rng, (16, n, n), dtype)
    a[1::2] *= rng.random((8, n, n)) < 0.3
    a[:4], a[4:14], a[14:] = np.triu(a[:4]), np.tril(a[4:14]), a[14:] * np.eye(n)
    for k in range(8, 14):
        order = rng.permutation(n)
        a[k] = a[k][order][:, order]
    return a


@pytest.mark.parametrize("n", [1, 2, 3, 7, 20])
def test_triangles_get_the_same_bits_beside_a_full_matrix(rng, dtype, n):
    a = triangles(rng, dtype, n)
    values = ms.eigvals(a)
    assert np.array_equal(np.sort(values), np.sort(np.diagonal(a, 0, 1, 2) + 0j))
    assert_same_bits(ms.eigvals(layouts.stepped(a)), values)
    assert_same_bits(ms.eig(a).eigenvalues, values)
    a[-1] = gaussian(rng, (n, n), dtype)
    assert_same_bits(ms.eigvals(a)[:-1], values[:-1])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (0, 5), (5, 0)], ids=str)
def test_a_triangle_that_is_not_finite_fails(dtype, bad, place):
    a = np.stack([np.eye(6, dtype=dtype)] * 3)
    a[1][place] = bad
    values, status = ms.with_status.eigvals(a)
    assert status.tolist() == [0, -2, 0]
    assert np.isnan(values).all(axis=-1).tolist() == [False, True, False]


def test_a_triangle_with_one_block_is_not_read_off(dtype):
    a = np.triu(np.ones((200, 200), dtype))
    a[100, 99] = 1
    assert np.sort(ms.eigvals(a).real)[[0, -1]] == pytest.approx([0, 2], abs=1e-5)
