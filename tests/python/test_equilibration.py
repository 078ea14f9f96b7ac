"""Solves and determinants of matrices whose rows or columns span the range."""

import numpy as np
import pytest

import matstack as ms
from support.checks import assert_at_most, assert_same_bits, tolerance, widen
from support.matrices import gaussian, rep

# Unrolled, in lanes or registers, in long rows, one to a core or a block, and the vendor's.
ROUTES = [(19, 2), (19, 4), (19, 7), (19, 24), (19, 36), (3, 70), (140, 70), (1, 270), (1, 530)]


def dominant(rng, dtype, count, n, pattern):
    """Well-conditioned, with entries that are all of order 1 or zero."""
    i, j = np.indices((n, n))
    entries = gaussian(rng, (count, n, n), dtype)
    entries = entries / abs(entries) * rng.uniform(0.5, 1, entries.shape)
    if pattern == "tridiagonal":
        return (entries * (abs(i - j) == 1) + 4 * np.eye(n)).astype(dtype)
    return (entries + 3 * n**0.5 * np.eye(n)).astype(dtype)


def spanning_exponents(rng, dtype, count, n):
    """Half are huge and half tiny, and they sum to 0."""
    most = np.finfo(dtype).maxexp * 3 // 4
    half = rng.integers(most - 8, most, (count, n // 2))
    return rng.permuted(np.hstack([half, -half, np.zeros((count, n % 2), int)]), axis=1)


def assert_near(found, expected, a):
    error = abs(found - expected).max(axis=(-2, -1))
    assert_at_most(error, tolerance(a) * abs(expected).max(axis=(-2, -1)), "the error")


def test_a_multiplier_that_underflows(device):
    det = device.call(ms.det, np.array([[1e20, 1e20], [1e-30, 2e-30]], np.float32))
    assert det == pytest.approx(1e-10, rel=1e-6, abs=0)
    a, b = np.array([[1e200, 1e200], [1e-200, 2e-200]]), np.array([1e200, 1e-200])
    assert device.call(ms.solve, a, b).tolist() == pytest.approx([1, 0], abs=1e-15)


@pytest.mark.parametrize("n", [2, 7, 36, 270])
def test_a_tiny_row_in_a_matrix_that_is_not_huge(device, n):
    a = np.eye(n, dtype=np.float32)
    a[:2, :2] = [[1e9, 1e9], [1e-37, 2e-37]]
    assert device.call(ms.det, a) == pytest.approx(1e-28, rel=1e-6, abs=0)


@pytest.mark.parametrize("pattern", ["dense", "tridiagonal"])
@pytest.mark.parametrize("scaled", ["rows", "columns"])
@pytest.mark.parametrize(("count", "n"), ROUTES)
def test_scaling_by_powers_of_two_costs_no_accuracy(device, rng, dtype, count, n, scaled, pattern):
    plain = dominant(rng, dtype, count, n, pattern)
    scales = 2.0 ** spanning_exponents(rng, dtype, count, n)[..., None]
    left, right = (scales, np.ones_like(scales))[:: 1 if scaled == "rows" else -1]
    a = (left * plain * right.mT).astype(dtype)
    plain = plain.astype(complex)
    inverse = np.linalg.inv(plain)

    assert_near(device.call(ms.inv, a) * right * left.mT, inverse, a)
    for columns in (1, 3):
        b = gaussian(rng, (count, n, columns), dtype)
        x = device.call(ms.solve, a, (left * b).astype(dtype))
        assert_near(x * right, inverse @ b, a)
    sign, logarithm = device.call(ms.slogdet, a)
    expected = np.linalg.slogdet(plain)
    assert_at_most(abs(sign - expected.sign), tolerance(a), "the sign's error")
    assert_at_most(abs(logarithm - expected.logabsdet), tolerance(a), "the logarithm's error")


@pytest.mark.parametrize("n", [2, 7, 24, 36, 70, 270])
def test_a_matrix_that_is_factored_once_for_many_solves(device, rng, dtype, n):
    plain = dominant(rng, dtype, 2, n, "dense")[:, None]
    scales = 2.0 ** spanning_exponents(rng, dtype, 2, n)[:, None, :, None]
    scales[1] = 1
    b = gaussian(rng, (2, 20, n, 1), dtype)
    x = device.call(ms.solve, (scales * plain).astype(dtype), (scales * b).astype(dtype))
    assert_near(x, np.linalg.solve(plain.astype(complex), b), plain)


@pytest.mark.parametrize("n", [3, 7, 24])
def test_scaled_rows_change_no_bit_of_their_neighbours(device, rng, dtype, n):
    a, b = gaussian(rng, (40, n, n), dtype), gaussian(rng, (40, n, 1), dtype)
    mixed = a.copy()
    mixed[::2] *= 2.0 ** spanning_exponents(rng, dtype, 20, n)[..., None]
    for function, *rest in [(ms.inv,), (ms.det,), (ms.solve, b)]:
        assert_same_bits(
            device.call(function, mixed, *rest)[1::2], device.call(function, a, *rest)[1::2]
        )


@pytest.mark.parametrize("n", [2, 7, 36, 270])
@pytest.mark.parametrize(
    ("function", "power"),
    [
        (ms.solve, 1),
        (lambda a, b: ms.solve_triangular(a, b, upper=False), 1),
        (ms.cholesky_solve, 2),
    ],
    ids=["solve", "solve_triangular", "cholesky_solve"],
)
def test_one_stray_entry_does_not_push_the_solution_out_of_range(device, dtype, n, function, power):
    most = np.finfo(dtype).maxexp
    size, side = 2.0 ** (most * 5 // 8 // power), 2.0 ** (4 - most // 4)
    a = rep(size * np.eye(n, dtype=dtype), 3)
    a[:, 1, 0] = np.finfo(dtype).tiny
    x = device.call(function, a, np.full(n, 1.1 * side, dtype))
    assert_near(widen(x)[..., None] * size**power / side, np.full((3, n, 1), 1.1), a[:, :1, :1])
