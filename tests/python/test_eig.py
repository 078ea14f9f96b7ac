"""What is particular to eig and eigvals: known spectra, balancing and input that stalls QR."""

import numpy as np
import pytest
import scipy.linalg

import matstack as ms
from operations.eigen import judge_eig, judge_eigvals
from support.checks import adjoint, assert_at_most, tolerance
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
