"""Points where a derivative divides by what is zero but for rounding, and their neighbours."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import matstack as ms
from support.matrices import gaussian

pytestmark = [pytest.mark.exhaustive, pytest.mark.once]

COUNT = 240
REALS = [np.float32, np.float64]


def nearest_by_svd(a):
    u, _, vh = ms.svd(a, full_matrices=False)
    return ms.matmul(u, vh)


FACTORS = {
    "qr": lambda a: ms.qr(a).Q,
    "polar": lambda a: ms.polar(a).U,
    "svd": nearest_by_svd,
    "cond": lambda a: ms.cond(a)[..., None, None],
}


def integers(rng, *shape, largest=9):
    """Many are zero, so that some products have a row or a column of zeros."""
    return rng.integers(-largest, largest + 1, shape) * (rng.random(shape) < 0.8)


def has_nan(stack):
    return ~np.isfinite(stack).reshape(len(stack), -1).all(-1)


def assert_all_are_refused(autodiff, loss, a):
    """PyTorch's message counts the matrices. The gradient is NaN where nothing is checked."""
    try:
        refused = has_nan(autodiff.gradient(loss, a)).sum()
    except RuntimeError as error:
        refused = int(re.search(r"(\d+) of .* no finite gradient", str(error)).group(1))
    assert refused == len(a)


@pytest.mark.parametrize(
    ("shape", "rank", "dtype"),
    [((3, 3), 1, "f4"), ((3, 3), 1, "f8"), ((6, 4), 3, "f4"), ((3, 5), 1, "f8"), ((3, 3), 2, "c8")],
)
@pytest.mark.parametrize("name", FACTORS)
def test_lost_rank_is_refused(autodiff, rng, name, shape, rank, dtype):
    a = (integers(rng, COUNT, shape[0], rank) @ integers(rng, COUNT, rank, shape[1])).astype(dtype)
    function = FACTORS[name]
    assert has_nan(autodiff.tangent(function, a, gaussian(rng, a.shape, a.dtype))).all()
    if name == "cond":
        a = a[np.isfinite(ms.cond(a))]
    if len(a):
        assert_all_are_refused(autodiff, lambda a: function(a).real.sum(), a)


def test_a_lost_vector_that_seems_unused_is_refused_beside_one_that_is_used(autodiff):
    a = np.array([[[0, 12, 12], [0, 0, 0], [0, 12, 12]], [[6, -15, -15]] * 3], "f4")
    assert_all_are_refused(autodiff, lambda a: nearest_by_svd(a).sum(), a)


def test_a_shared_matrix_has_its_gradient_when_full_rank_is_unchecked(autodiff, rng):
    a, b = gaussian(rng, (2, 1, 4, 3), float), gaussian(rng, (5, 4, 1), float)

    def loss(a, b, **options):
        return ms.lstsq(a, b, check=False, **options).solution.sum()

    found = autodiff.gradients(lambda a, b: loss(a, b, full_rank=True), a, b)
    assert_allclose(found[0], autodiff.gradients(loss, a, b)[0], atol=1e-10)


@pytest.mark.parametrize("name", ["qr", "polar"])
def test_a_matrix_of_lost_rank_may_be_left_out(autodiff, name):
    a = np.array([[[15.0, 5, 5], [12, 4, 4], [6, 2, 2]], np.eye(3)])
    left_out, counted = autodiff.gradient(lambda a: FACTORS[name](a)[1, 1, 0], a)
    assert not left_out.any()
    assert counted[1, 0] == pytest.approx(1 if name == "qr" else 0.5)


def test_a_tie_between_two_nearest_rotations_is_refused(autodiff, rng):
    left, right = ms.polar(gaussian(rng, (2, COUNT, 3, 3), float), rotation=True).U
    a = left * [2, 1, -1] @ right
    assert_all_are_refused(autodiff, lambda a: ms.polar(a, rotation=True).U.sum(), a)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize(
    "function",
    [
        lambda a: ms.pinv(a, rtol=0),
        lambda a: ms.lstsq(a, a[..., :1] ** 2, full_rank=True, check=False).solution,
    ],
    ids=["pinv", "lstsq"],
)
def test_inverting_noise_gives_nan(autodiff, rng, function, dtype):
    a = (rng.integers(1, 10, (COUNT, 5, 2)) @ rng.integers(1, 10, (COUNT, 2, 3))).astype(dtype)
    gradient = autodiff.gradient(lambda a: function(a).sum(), a)
    for found in (gradient, autodiff.tangent(function, a, gaussian(rng, a.shape, dtype))):
        # A value that came out as exactly zero is cut, and then there is a derivative.
        assert has_nan(found).mean() > 0.25
        assert not (abs(found[~has_nan(found)]) > 1 / np.finfo(dtype).eps).any()
    assert not has_nan(autodiff.gradient(lambda a: ms.pinv(a, rtol=1e-5).sum(), a)).any()


def similar_to(rng, values, above):
    """Integer matrices with this Jordan form."""
    n = len(values)
    lower, upper = np.tril(integers(rng, 2, COUNT, n, n, largest=1), -1) + np.eye(n)
    basis = lower @ upper.mT
    return basis @ (np.diag(values) + np.diag(above, 1)) @ np.linalg.inv(basis).round()


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize(
    ("values", "above"),
    [([2, 2, 2], [1, 1]), ([0, 0, 3], [1, 0]), ([1, 1, 1], [1, 0]), ([3] * 6, [1] * 5)],
)
def test_defective_matrices_are_right_or_refused(autodiff, rng, values, above, dtype):
    def trace(a):
        return ms.eigvals(a, check=False).real.sum(-1)

    a, tolerance = similar_to(rng, values, above).astype(dtype), np.finfo(dtype).eps ** 0.5
    gradient = autodiff.gradient(lambda a: trace(a).sum(), a)
    assert not (abs(gradient - np.eye(len(values))) > 10 * tolerance).any()
    assert has_nan(gradient).mean() > 0.95
    assert has_nan(autodiff.tangent(trace, a, np.ones_like(a))).mean() > 0.95
    of_vectors = autodiff.gradient(lambda a: ms.eig(a, check=False)[1].real.sum(), a)
    assert has_nan(of_vectors).mean() > 0.95


@pytest.mark.parametrize("dtype", REALS)
def test_repeated_eigenvalues_with_all_their_vectors_are_not_refused(autodiff, rng, dtype):
    low_rank = gaussian(rng, (40, 30, 3), float) @ gaussian(rng, (40, 3, 30), float)
    for a in (similar_to(rng, [1, 1, 1, 3, 3], [0] * 4), low_rank):
        found = autodiff.gradient(lambda a: ms.eigvals(a, check=False).real.sum(), a.astype(dtype))
        is_right = (abs(found - np.eye(a.shape[-1])) < np.finfo(dtype).eps ** 0.5).all((1, 2))
        assert is_right.mean() > 0.9


@pytest.mark.parametrize("name", FACTORS)
def test_ill_conditioned_matrices_are_not_refused(autodiff, rng, name):
    left, right = (ms.qr(gaussian(rng, (COUNT, m, 5), float)).Q for m in (6, 5))
    a = (left * np.logspace(0, -5, 5) @ right).astype(np.float32)
    assert not has_nan(autodiff.gradient(lambda a: FACTORS[name](a).sum(), a)).any()


@pytest.mark.parametrize(
    "scales",
    [np.logspace(0, -12, 3), np.logspace(-12, 12, 3), np.logspace(0, -20, 5)[:, None]],
    ids=["falling-columns", "rising-columns", "rows"],
)
def test_qr_of_graded_matrices_is_not_refused(autodiff, rng, scales):
    a = ((3 * np.eye(5, 3) + rng.random((COUNT, 5, 3))) * scales).astype(np.float32)
    single, double = (
        autodiff.gradient(lambda a: ms.qr(a).Q.sum(), a.astype(dtype)) for dtype in REALS
    )
    assert (abs(single - double).max((1, 2)) < 1e-3 * abs(double).max((1, 2))).all()


@pytest.mark.parametrize("name", ["polar", "svd"])
def test_tiny_singular_values_that_are_exact_are_not_refused(autodiff, name):
    found = autodiff.gradient(lambda a: FACTORS[name](a)[2, 1], np.eye(3, 2) * [1, 1e-20])
    assert_allclose(found, [[0, 0], [0, 0], [0, 1e20]])


@pytest.mark.parametrize("name", ["qr", "svd"])
def test_the_input_may_change_before_the_backward_pass(torch, rng, name):
    a = torch.tensor(gaussian(rng, (4, 3), float), requires_grad=True)
    copy = a * 1
    loss = FACTORS[name](copy).sum()
    copy.detach().zero_()
    expected = torch.autograd.grad(FACTORS[name](a).sum(), a)
    torch.testing.assert_close(torch.autograd.grad(loss, a), expected)
