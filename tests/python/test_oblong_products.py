"""Tall, wide, shared and Gram products, and those with a vector."""

import itertools

import numpy as np
import pytest

import matstack as ms
from operations.products import judge_matmul
from support import layouts
from support.checks import assert_same_bits
from support.matrices import OUTER_DTYPES, gaussian, rep

ORDERS = [np.copy, layouts.transposed]
SHAPES = [(500, 7, 21), (3, 700, 5), (2, 300, 300), (250, 600, 19), (300, 70, 2), (13, 17, 45)]
NARROW_SHAPES = [(3, 500, 3), (4, 400, 4), (9, 200, 11), (500, 3, 3), (1, 30, 31), (32, 9, 2)]


def whole_numbers(rng, shape, dtype):
    """Their products are exact in any order of summation."""
    return np.round(4 * gaussian(rng, shape, dtype))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("shared", ["neither", "a", "b"])
def test_every_layout(rng, dtype, shape, shared):
    m, k, n = shape
    a = whole_numbers(rng, (1 if shared == "a" else 9, m, k), dtype)
    b = whole_numbers(rng, (1 if shared == "b" else 9, k, n), dtype)
    expected = a @ b
    for left, right, out in itertools.product(ORDERS, repeat=3):
        product = ms.matmul(left(a), right(b), out=out(np.full_like(expected, np.nan)))
        assert np.array_equal(product, expected)
    for odd in (layouts.padded, layouts.stepped, layouts.backwards):
        assert np.array_equal(ms.matmul(odd(a), odd(b), out=odd(expected * 0)), expected)


@pytest.mark.cuda
@pytest.mark.parametrize("shape", [*SHAPES, *NARROW_SHAPES], ids=str)
@pytest.mark.parametrize("shared", ["neither", "a", "b"])
@pytest.mark.parametrize("count", [9, 701])
def test_every_order_on_the_gpu(gpu, rng, dtype, shape, shared, count):
    m, k, n = shape
    count = min(count, 1_000_000 // (m * k + k * n))
    a = whole_numbers(rng, (1 if shared == "a" else count, m, k), dtype)
    b = whole_numbers(rng, (1 if shared == "b" else count, k, n), dtype)
    for left, right in itertools.product(ORDERS, repeat=2):
        assert np.array_equal(gpu.call(ms.matmul, left(a), right(b)), a @ b)


def test_every_edge_of_a_tile(rng, dtype):
    for m, n in itertools.product(range(241, 248), range(2, 36)):
        a, b = whole_numbers(rng, (m, 270), dtype), whole_numbers(rng, (270, n), dtype)
        assert np.array_equal(ms.matmul(a, b), a @ b), (m, n)


@pytest.mark.parametrize("depth", [*range(1, 19), 40, 5000])
def test_matrix_times_vector(device, rng, dtype, depth):
    for rows, order in itertools.product([*range(1, 12), 70], [*ORDERS, layouts.padded]):
        a, v = whole_numbers(rng, (9, rows, depth), dtype), whole_numbers(rng, (9, depth, 1), dtype)
        for left, right in [(a, v), (a[0], v), (a, v[0])]:
            expected = left @ right
            assert np.array_equal(device.call(ms.matmul, order(left), order(right)), expected)
            product = device.call(ms.matmul, order(right).mT, order(left).mT)
            assert np.array_equal(product, expected.mT)


@pytest.mark.parametrize("shape", [(3, 1), (20, 1), (4, 4), (40, 2)], ids=str)
def test_a_lone_tall_matrix(device, rng, dtype, shape):
    a, b = whole_numbers(rng, (9000, shape[0]), dtype), whole_numbers(rng, shape, dtype)
    assert np.array_equal(device.call(ms.matmul, a, b), a @ b)


def test_a_matrix_shared_along_one_axis_of_several(rng, dtype):
    a, b = whole_numbers(rng, (3, 1, 40, 170), dtype), whole_numbers(rng, (3, 50, 170, 5), dtype)
    assert np.array_equal(ms.matmul(a, b), a @ b)
    assert np.array_equal(ms.matmul(b.mT, a.mT), (a @ b).mT)


@pytest.mark.parametrize("shape", [*SHAPES, (70, 3, 1), (70, 90, 1)], ids=str)
def test_lazily_conjugated_factors(torch_device, rng, shape):
    m, k, n = shape
    a, b = (torch_device.put(whole_numbers(rng, (2, *s), np.complex64)) for s in [(m, k), (k, n)])
    for left, right in itertools.product([a, a.conj()], [b, b.conj()]):
        expected = left.numpy(force=True) @ right.numpy(force=True)
        assert np.array_equal(ms.matmul(left, right).numpy(force=True), expected)


@pytest.mark.parametrize("shape", [(2000, 3), (700, 17), (300, 50), (140, 240)], ids=str)
def test_gram_products(torch, rng, dtype, shape):
    a = torch.tensor(gaussian(rng, (2, *shape), dtype))
    for left, right in [(a.mH, a), (a.mT, a), (a.mT, a.conj())]:
        product = ms.matmul(left, right).numpy()
        judge_matmul(product, left.numpy(force=True), right.numpy(force=True))
    gram = ms.matmul(a.mH, a).numpy()
    assert np.array_equal(gram, gram.conj().mT)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_non_finite_values_reach_their_row_and_column_only(device, shape):
    m, k, n = shape
    a, b = np.ones((9, m, k), np.float32), np.ones((k, n), np.float32)
    a[4, 1, 0], b[-1, 0] = np.nan, np.inf
    expected = np.full((9, m, n), k, np.float32)
    expected[..., 0], expected[4, 1] = np.inf, np.nan
    np.testing.assert_array_equal(device.call(ms.matmul, a, b), expected)


@pytest.mark.usefixtures("restore_threads")
@pytest.mark.parametrize("shape", [(1, 300, 70), (5, 170, 20), (7, 3, 300)], ids=str)
@pytest.mark.parametrize("dtype", OUTER_DTYPES, ids=str)
def test_a_matrix_rounds_alike_anywhere_in_one_large_product(rng, dtype, shape):
    m, k, n = shape
    a, b = rep(gaussian(rng, (m, k), dtype), 301), gaussian(rng, (k, n), dtype)
    ms.set_num_threads(1)
    expected = rep(ms.matmul(a, b)[0], 301)
    ms.set_num_threads(3)
    assert_same_bits(ms.matmul(a, b), expected)
