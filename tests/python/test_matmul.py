import itertools

import numpy as np
import pytest

import matstack as ms
from operations.products import judge_matmul
from support import layouts
from support.checks import assert_array, assert_close
from support.matrices import gaussian, rep


def whole_numbers(rng, shape, dtype):
    """Their products are exact in any order of summation."""
    return np.round(4 * gaussian(rng, shape, dtype))


@pytest.mark.parametrize("columns", [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65])
def test_rows_around_each_simd_width(device, rng, dtype, columns):
    for rows, inner in itertools.product([1, 2, 5, 8, 13, 32], [1, 3, 8, 33]):
        a = whole_numbers(rng, (19, rows, inner), dtype)
        b = whole_numbers(rng, (19, inner, columns), dtype)
        assert np.array_equal(device.call(ms.matmul, a, b), a @ b), (rows, inner)


@pytest.mark.parametrize("depth", [23, 24, 31])
def test_every_end_of_a_row_with_short_and_long_sums(rng, dtype, depth):
    for rows, columns in itertools.product([1, 2, 7, 8, 19], range(4, 66)):
        a = whole_numbers(rng, (3, rows, depth), dtype)
        b = whole_numbers(rng, (3, depth, columns), dtype)
        for left in (a, layouts.transposed(a)):
            assert np.array_equal(ms.matmul(left, b), a @ b), (rows, columns)


@pytest.mark.parametrize(
    "shape", [(1, 3000, 1), (3000, 2, 3), (3, 2, 3000), (200, 1, 200)], ids=str
)
def test_long_thin_operands(device, rng, dtype, shape):
    m, k, n = shape
    a, b = whole_numbers(rng, (2, m, k), dtype), whole_numbers(rng, (2, k, n), dtype)
    assert np.array_equal(device.call(ms.matmul, a, b), a @ b)


@pytest.mark.parametrize("n", [2, 3, 8, 16, 21, 32, 48])
def test_each_pair_of_transposes(device, rng, dtype, n):
    a, b = gaussian(rng, (9, n + 1, n), dtype), gaussian(rng, (9, n, n - 1), dtype)
    for left, right in itertools.product([np.copy, layouts.transposed], repeat=2):
        judge_matmul(device.call(ms.matmul, left(a), right(b)), a, b)


@pytest.mark.parametrize("depth", [1, 2, 3, 4, 7, 8, 15, 16, 17, 33, 50, 161, 1001])
def test_a_transposed_right_factor_around_each_simd_width(device, rng, dtype, depth):
    for rows, columns in itertools.product([1, 2, 3, 4, 7, 17], [1, 2, 3, 4, 5, 11, 16, 35]):
        a = whole_numbers(rng, (3, rows, depth + 1), dtype)[..., 1:]
        b = whole_numbers(rng, (3, columns, depth), dtype).mT
        assert np.array_equal(device.call(ms.matmul, a, b), a @ b), (rows, columns)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(("n", "depth"), [(2, 2), (3, 3), (4, 4), (9, 9), (6, 33)])
def test_lazily_conjugated_factors(torch_device, rng, dtype, n, depth):
    a, b = (torch_device.put(whole_numbers(rng, (5, n, depth), dtype)) for _ in range(2))
    for left, right in itertools.product([a, a.conj()], [b.mT, b.mH]):
        expected = left.numpy(force=True) @ right.numpy(force=True)
        assert np.array_equal(torch_device.get(ms.matmul(left, right)), expected)


def test_a_covariance_is_exactly_hermitian_wherever_it_stands(rng, dtype):
    a = rep(gaussian(rng, (7, 37), dtype), 19)
    covariance = ms.matmul(a, a.conj().mT)
    assert np.array_equal(covariance, rep(covariance[0].conj().T, 19))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_infinity_is_summed_once_wherever_it_lies_in_a_row(device, dtype):
    a = np.where(np.eye(19, dtype=bool), np.inf, np.ones((), dtype))[:, None]
    assert np.all(device.call(ms.matmul, a, a.mT) == np.inf)


@pytest.mark.usefixtures("restore_threads")
@pytest.mark.parametrize("n", range(2, 9))
def test_the_smallest_squares_broadcast_across_threads(rng, dtype, n):
    ms.set_num_threads(3)
    a, b = whole_numbers(rng, (101, 1, n, n), dtype), whole_numbers(rng, (1, 131, n, n), dtype)
    assert np.array_equal(ms.matmul(a, b), a @ b)


@pytest.mark.parametrize("shape", [(3, 3, 3), (9, 5, 2), (2, 5, 9), (70, 50, 37)], ids=str)
def test_a_column_major_product(rng, dtype, shape):
    m, k, n = shape
    a, b = whole_numbers(rng, (5, k, m), dtype).mT, whole_numbers(rng, (5, n, k), dtype).mT
    assert np.array_equal(ms.matmul(a, b, out=np.empty((5, n, m), dtype).mT), a @ b)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((4,), (4,)),
        ((0,), (0,)),
        ((4,), (4, 3)),
        ((3, 4), (4,)),
        ((4,), (2, 5, 4, 3)),
        ((2, 5, 3, 4), (4,)),
        ((4, 4, 4), (4,)),
        ((50, 40), (40,)),
    ],
    ids=str,
)
def test_vectors_follow_numpy(device, rng, dtype, left, right):
    a, b = whole_numbers(rng, left, dtype), whole_numbers(rng, right, dtype)
    c = device.call(ms.matmul, a, b)
    assert_array(c, (a @ b).shape, dtype)
    assert np.array_equal(c, a @ b)


def test_an_empty_sum_overwrites_out_with_zeros(device, dtype):
    a, out = device.put((np.ones((2, 3, 0), dtype), np.ones((2, 3, 3), dtype)))
    ms.matmul(a, a.mT, out=out)
    assert not device.get(out).any()


@pytest.mark.parametrize("n", [3, 8, 19, 40])
def test_non_finite_values_reach_their_row_and_column_only(device, n):
    a, b = np.ones((2, 3, n, n), np.float32)
    a[1, 1, 0], b[1, 0, :], b[1, 2, 2] = np.nan, 0, np.inf
    expected = np.full((3, n, n), n, np.float32)
    expected[1], expected[1, :, 2], expected[1, 1] = n - 1, np.inf, np.nan
    np.testing.assert_array_equal(device.call(ms.matmul, a, b), expected)


@pytest.mark.parametrize("n", [2, 16, 40])
def test_subnormals_are_not_flushed(device, dtype, n):
    a = np.full((3, n, n), np.finfo(dtype).smallest_subnormal, dtype)
    assert_close(device.call(ms.matmul, a, np.ones_like(a)), n * a.astype(np.clongdouble), ulps=0)


@pytest.mark.parametrize("size", [2, 5, 40])
def test_matrix_powers(device, dtype, size):
    """A shear's powers are exact, and all different."""
    shear = np.eye(size, k=size - 1, dtype=dtype)
    a = rep(np.eye(size, dtype=dtype) + shear, 5)
    for n in (0, 1, 2, 3, 4, 7, 100, 2**20 + 1, np.int64(6), -1, -2, -5, -64):
        power = device.call(ms.matrix_power, a, n)
        assert_array(power, a.shape, dtype)
        assert np.all(power == np.eye(size) + n * shear), n


def test_an_exponent_beyond_32_bits(device):
    power = device.call(ms.matrix_power, np.array([[1.0, 1], [0, 1]]), 2**40 + 1)
    assert power.tolist() == [[1, 2**40 + 1], [0, 1]]


def test_the_first_power_is_a_copy():
    a = np.eye(2)
    assert not np.shares_memory(ms.matrix_power(a, 1), a)


def test_only_negative_powers_of_a_singular_matrix_fail(device):
    for n, failed in [(-1, 1), (0, 0), (2, 0)]:
        assert device.call(ms.with_status.matrix_power, np.zeros((2, 2)), n)[1] == failed


def test_a_fractional_power_is_refused():
    with pytest.raises(TypeError, match="matrix_power"):
        ms.matrix_power(np.eye(2), 0.5)
