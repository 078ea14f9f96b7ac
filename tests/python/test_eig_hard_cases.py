"""eig where balancing, deflation and shifts are put to the test, alone and in a stack."""

import numpy as np
import pytest
import scipy.linalg

import matstack as ms
from support.checks import assert_at_most, assert_same_bits, tolerance, widen
from support.matrices import gaussian, rep

# On the CPU, a lone matrix above order 32 goes to LAPACK, and a stack of them to our own kernel.
alone_and_in_a_stack = pytest.mark.parametrize("count", [1, 16])


def assert_each_to_its_own_size(device, a, expected, count, digits_lost=1):
    expected = np.asarray(expected)
    stack = rep(a, count)
    for w in (device.call(ms.eigvals, stack), device.call(ms.eig, stack).eigenvalues):
        distances = abs(w[..., None] - expected).min(axis=-2)
        bound = 10.0**digits_lost * 10 * np.finfo(a.dtype).eps * abs(expected)
        assert_at_most(distances, bound, "the distance to an eigenvalue")


def assert_each_vector_fits(device, a):
    w, v = device.call(ms.eig, a)
    scale = abs(a).max(axis=(-2, -1), keepdims=True).astype(np.longdouble)
    scale[scale == 0] = 1
    unit, shifts = (widen(a) / scale).astype(complex), (w[..., None, :] / scale).astype(complex)
    residuals = np.linalg.norm(unit @ v - v * shifts, axis=-2)
    size = np.linalg.norm(unit, 2, axis=(-2, -1))[..., None]
    assert_at_most(residuals, tolerance(a) * size, "a vector's residual")
    assert_at_most(abs(np.linalg.norm(widen(v), axis=-2) - 1), tolerance(a), "a vector's length")


def beside_ordinary_values(a, n):
    """Of order n, which leaves the first block's eigenvalues as they are."""
    rest = n - len(a)
    return scipy.linalg.block_diag(a, 3 * np.eye(rest) + np.eye(rest)[::-1]).astype(a.dtype)


@alone_and_in_a_stack
def test_a_small_value_beside_an_opposite_pair(device, dtype, count):
    """The pair cancels the middle of the first bulge. The small value is a Schur complement."""
    eps = float(np.finfo(dtype).eps)
    for trace in eps ** np.linspace(0.5, 1, 8):
        last_row = np.array([1.1, 0.73, 4.8]) * trace**2
        a = np.array([[1, 0.17, 0.71], [0.44, trace - 1, 0.29], last_row], dtype)
        wide = a.astype(complex)
        complement = wide[2, 2] - wide[2, :2] @ np.linalg.solve(wide[:2, :2], wide[:2, 2])
        assert_each_to_its_own_size(device, a, [complement], count)


@alone_and_in_a_stack
def test_one_stray_entry_does_not_change_the_scale(device, count):
    a = 1e10 * np.eye(33, dtype=np.float32)
    a[0, 1] = 1e-20
    assert np.all(device.call(ms.eigvals, rep(a, count)) == np.float32(1e10))


@alone_and_in_a_stack
@pytest.mark.parametrize("share", [-0.9, -0.5, -0.26, 0.26, 0.5, 0.9])
def test_a_gaussian_kernel_at_any_scale(device, dtype, count, share):
    """Its entries dwindle to underflow."""
    i, j = np.indices((40, 40))
    kernel, scale = np.exp(-((i - j) ** 2) / 2), 2.0 ** round(share * np.finfo(dtype).maxexp)
    a = rep((scale * kernel).astype(dtype), count)
    values = np.sort(device.call(ms.eigvals, a).real / scale)
    assert_at_most(abs(values - np.linalg.eigvalsh(kernel)), tolerance(a), "the error")


@alone_and_in_a_stack
@pytest.mark.parametrize("n", [3, 40])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[1e21, 0, 0], [0, 0, -1e4], [-1e22, -1e-32, 0]], [1e21, 1e-14, -1e-14]),
        ([[1e30, 0, 0], [1, 1e-20, 0], [1, 1, 1e-25]], [1e30, 1e-20, 1e-25]),
        ([[0, 1e34, 0], [1e-34, 0, 0], [0, 0, 1e-30]], [1, -1, 1e-30]),
        ([[0, 1e35, 0], [0, 0, 1e-35], [8e-30, 0, 0]], 2e-10 * np.exp([0, 2j * np.pi / 3])),
    ],
)
def test_sparse_entries_that_span_the_range(device, rows, expected, n, count):
    a = beside_ordinary_values(np.array(rows, np.float32), n)
    for matrix in (a, a.T, a[::-1, ::-1].copy()):
        assert_each_to_its_own_size(device, matrix, expected, count)


@alone_and_in_a_stack
@pytest.mark.parametrize(
    ("second", "expected"),
    [(5, [1.25e17, 9.99999998e-9, -1.000000002e-8]), (0, [1.25e17, 1e-8, -1e-8])],
)
def test_tiny_roots_beside_a_huge_one(device, second, expected, count):
    """Where the second coefficient is 0, Ahues and Tisseur's test deflates too soon."""
    a = np.array([[1.25e17, second, -12.5], [1, 0, 0], [0, 1, 0]])
    assert_each_to_its_own_size(device, a, expected, count)


@pytest.mark.parametrize("flip", [slice(None), slice(None, None, -1)], ids=["down", "up"])
def test_the_small_value_of_a_graded_pair(device, dtype, flip):
    tiny = float(np.finfo(dtype).eps) ** 2
    a = np.array([[1, tiny**0.5], [tiny**0.5, 3 * tiny]])[flip, flip].astype(dtype)
    assert_each_to_its_own_size(device, a, [1, 2 * tiny], 1)


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("n", [12, 32, 60, 160])
def test_frank_matrices_which_balancing_harms(device, n, count):
    i = np.arange(n)
    frank = np.triu(n - np.maximum.outer(i, i), -1).astype(float)
    for a in (frank, frank.T):
        assert_each_vector_fits(device, rep(a, count))


def sparse_and_spanning(rng, dtype, count, n):
    decades = 0.9 * np.log10(np.finfo(dtype).max)
    sizes = 10 ** rng.uniform(-decades, decades, (count, n, n))
    kept = rng.random((count, n, n)) < 2 / n
    return (gaussian(rng, (count, n, n), dtype) * sizes * kept).astype(dtype)


@pytest.mark.parametrize(("count", "n"), [(3000, 3), (3000, 4), (500, 9), (50, 30), (3, 40)])
def test_vectors_fit_the_matrix_as_given_however_it_is_balanced(device, rng, dtype, count, n):
    assert_each_vector_fits(device, sparse_and_spanning(rng, dtype, count, n))


@pytest.mark.parametrize("n", [4, 9])
def test_mended_vectors_do_not_depend_on_their_neighbours(device, rng, dtype, n):
    a = sparse_and_spanning(rng, dtype, 600, n)
    a[::3] = gaussian(rng, (200, n, n), dtype)
    order = rng.permutation(600)
    first, second = device.call(ms.eig, a), device.call(ms.eig, a[order])
    assert_same_bits(second, type(first)(*(array[order] for array in first)))


@pytest.mark.parametrize(("count", "n"), [(2000, 4), (2000, 6), (300, 12), (3, 36)])
@pytest.mark.parametrize("shift", [0, 1])
def test_weakly_coupled_equal_rotations(device, dtype, count, n, shift):
    """The usual shifts stay midway between two eigenvalues."""
    couplings = 2.0 ** np.linspace(-np.finfo(dtype).nmant - 3, -2, count)
    couplings[1] = 2.0 ** -(np.finfo(dtype).nmant // 2 + 2)
    above = np.ones((count, n - 1))
    above[:, 1::2] = couplings[:, None]
    upper = np.zeros((count, n, n))
    upper[:, np.arange(n - 1), np.arange(1, n)] = above
    a = (upper - upper.mT + shift * np.eye(n)).astype(dtype)
    w = device.call(ms.eigvals, a)
    error = abs(np.sort(w.imag) - np.linalg.eigvalsh(upper + upper.mT)) + abs(w.real - shift)
    assert_at_most(error, tolerance(a), "the error")
