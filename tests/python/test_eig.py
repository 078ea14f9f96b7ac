"""What is particular to eig and eigvals: known spectra, balancing and input that stalls QR."""

import numpy as np
import pytest
import scipy.linalg

import matstack as ms
from operations.eigen import judge_eig, judge_eigvals
from support.checks import adjoint, assert_at_most, norm, tolerance
from support.matrices import Source, gaussian, rep

ROUTES = [2, 3, 4, 7, 16, 32, 40]


def assert_spectrum(device, a, expected, bound):
    """`expected` is well separated, so a near match for each of its values is one to one."""
    for w in (device.call(ms.eigvals, a), device.call(ms.eig, a).eigenvalues):
        distances = abs(w[..., None] - expected).min(axis=-2)
        assert_at_most(distances, bound, "the distance to an eigenvalue")


def normal_matrices(rng, dtype, n):
    """A stack with one spectrum, which has real values and conjugate pairs, and that spectrum."""
    blocks = [[[k - 3, 1 + k % 2], [-1 - k % 2, k - 3]] for k in range(n // 3)]
    core = scipy.linalg.block_diag(*blocks, np.diag(np.arange(n - 2 * len(blocks)) - 1.5))
    q = np.linalg.qr(gaussian(rng, (5, n, n), np.promote_types(dtype, float))).Q
    return (q @ core @ adjoint(q)).astype(dtype), np.linalg.eigvals(core)


@pytest.mark.parametrize("n", ROUTES)
def test_a_prescribed_spectrum(device, rng, dtype, n):
    a, expected = normal_matrices(rng, dtype, n)
    assert_spectrum(device, a, expected, tolerance(a) * abs(expected).max())


@pytest.mark.parametrize("n", ROUTES)
def test_balancing_undoes_a_diagonal_similarity(device, rng, dtype, n):
    a, expected = normal_matrices(rng, dtype, n)
    scales = 2.0 ** np.round(np.linspace(0, np.finfo(dtype).nmant, n))[rng.permutation(n)]
    a = (a * scales[:, None] / scales).astype(dtype)
    assert_spectrum(device, a, expected, 10 * tolerance(a) * abs(expected).max())
    judge_eig(device.call(ms.eig, a), a)


@pytest.mark.parametrize("n", ROUTES)
def test_a_cycle_on_which_the_usual_shifts_make_no_progress(device, dtype, n):
    a = rep(np.roll(np.eye(n, dtype=dtype), 1, axis=0), 5)
    assert_spectrum(device, a, np.exp(2j * np.pi * np.arange(n) / n), tolerance(a))


@pytest.mark.parametrize("n", ROUTES)
def test_defective_and_structured_matrices(device, dtype, n):
    i, j = np.indices((n, n))
    shift = np.eye(n, k=1)
    jordan = [shift, shift.T, np.eye(n) + shift, np.eye(n) + shift.T, j >= i]
    frank = (n - np.maximum(i, j)) * (j >= i - 1)
    grcar = ((j >= i) & (j <= i + 3)) - shift.T
    companion = shift.T - (i == 0)
    swaps = np.eye(n)[np.minimum(np.arange(n) ^ 1, n - 1)] + 1e-3 * np.roll(np.eye(n), 2, axis=0)
    a = np.stack([*jordan, frank, grcar, companion, swaps, shift - shift.T]).astype(dtype)
    judge_eig(device.call(ms.eig, a), a)
    judge_eigvals(device.call(ms.eigvals, a), a)


@pytest.mark.parametrize("n", ROUTES)
def test_a_repeated_value_of_a_diagonal_matrix_has_independent_vectors(device, dtype, n):
    a = np.stack([np.eye(n), np.zeros((n, n)), np.diag(np.arange(n) % 2)]).astype(dtype)
    assert np.linalg.svdvals(device.call(ms.eig, a).eigenvectors).min() > 0.5


@pytest.mark.once
def test_nearly_diagonal_matrices_with_repeated_values(device, rng):
    """cuSOLVER gives NaN vectors for about one in a hundred of these, and reports success."""
    signs = rng.choice([1, -1], (400, 1, 40))
    a = (signs * np.eye(40) + 1e-12 * gaussian(rng, (400, 40, 40), float)).astype(np.float32)
    judge_eig(device.call(ms.eig, a), a)


@pytest.mark.parametrize("n", ROUTES)
def test_real_eigenvalues_are_exactly_real(device, rng, n):
    q = np.linalg.qr(gaussian(rng, (5, n, n), float)).Q
    w, v = device.call(ms.eig, (q * np.arange(n)) @ q.mT)
    assert w.dtype == v.dtype == np.complex128
    assert not w.imag.any()
    assert not v.imag.any()


@pytest.mark.parametrize("n", ROUTES)
def test_eigenvalues_near_overflow(device, rng, dtype, n):
    a = Source(rng, dtype, (5,), n, exponent=np.finfo(dtype).maxexp - 2).general()
    judge_eig(device.call(ms.eig, a), a)


@pytest.mark.parametrize("n", [4, 7])
def test_small_roots_of_polynomials_with_graded_coefficients(device, rng, n):
    """Balancing leaves subdiagonal entries that are far below the norm, and yet matter."""
    a = rep(np.eye(n, k=-1), 3000)
    a[:, 0] = rng.standard_normal((3000, n)) * 10 ** rng.uniform(-15, 15, (3000, n))
    w = device.call(ms.eigvals, a)
    distances = np.linalg.svdvals(a[:, None] - w[..., None, None] * np.eye(n))[..., -1]
    assert_at_most(distances, tolerance(a) * norm(a)[:, None], "an eigenvalue's backward error")


@pytest.mark.parametrize("n", [3, 6, 20])
def test_zero_columns_and_rows_among_badly_scaled_ones(device, rng, dtype, n):
    """Each gives an eigenvalue of exactly 0, wherever it is."""
    a = gaussian(rng, (200, n, n), dtype)
    zero_columns, zero_rows = rng.random((2, 200, n)) < 0.25
    a *= ~zero_columns[:, None] & ~zero_rows[:, :, None]
    judge_eig(device.call(ms.eig, a), a)
    a *= np.finfo(dtype).eps ** rng.random((200, 1, n))
    zeros = (device.call(ms.eigvals, a) == 0).sum(axis=-1)
    assert np.all(zeros >= (zero_columns | zero_rows).sum(axis=-1))


def test_vectors_of_a_reducible_matrix_that_needs_balancing(device):
    a = rep(np.array([[5.7e-25, 2.3e-41, 0], [4.4e-37, 0, 0], [3.3e-16, 3.8, 0]]), 3)
    a[1], a[2] = a[0].T, a[0, ::-1, ::-1]
    judge_eig(device.call(ms.eig, a), a)


def test_balancing_does_not_let_an_isolated_row_drown_the_rest(device):
    a = np.array([[0, 1, 1, 1], [0, 2, 1e-60, 0], [0, 1e60, 2, 1e-60], [0, 0, 1e60, 2]])
    expected = [0, 2 - 2**0.5, 2, 2 + 2**0.5]
    assert_spectrum(device, np.stack([a, a.T]), expected, 1e-13)


@pytest.mark.parametrize("n", [3, 7, 16])
def test_the_repeated_zero_of_a_matrix_of_ones_has_independent_vectors(device, dtype, n):
    vectors = device.call(ms.eig, np.ones((1, n, n), dtype)).eigenvectors
    assert np.linalg.svdvals(vectors).min() > 0.01
