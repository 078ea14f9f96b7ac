"""Points where the textbook derivative divides by zero, in PyTorch and in JAX."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import matstack as ms
from operations import OPERATIONS
from operations.operation import is_floating, select
from support.autodiff import JaxAutodiff
from support.matrices import gaussian, rep
from support.smooth import DOUBLES, central_difference, without_freedom

pytestmark = pytest.mark.once


def assert_gradient_is_right(autodiff, rng, loss, a, atol=1e-7):
    direction = gaussian(rng, a.shape, a.dtype)
    (expected,) = central_difference(lambda a: [loss(a)], [a], [direction])
    assert_allclose((autodiff.gradient(loss, a).conj() * direction).real.sum(), expected, atol=atol)


def assert_is_refused(autodiff, loss, a, cause):
    """PyTorch raises. JAX traces every derivative, so there it is NaN."""
    if isinstance(autodiff, JaxAutodiff):
        assert np.isnan(autodiff.gradient(loss, a)).any()
    else:
        with pytest.raises(RuntimeError, match=f"no finite gradient.*{cause}"):
            autodiff.gradient(loss, a)


def orthonormal(rng, shape, dtype):
    return ms.polar(gaussian(rng, shape, dtype)).U


def test_logabsdet_beyond_a_grid_of_65535(autodiff):
    found = autodiff.gradient(lambda a: ms.slogdet(a).logabsdet.sum(), rep(2 * np.eye(2), 70_000))
    assert_array_equal(found, rep(np.eye(2) / 2, 70_000))


def by_svd(a):
    u, _, vh = ms.svd(a, full_matrices=False)
    return ms.matmul(u, vh)


@pytest.mark.parametrize(
    "nearest", [by_svd, lambda a: ms.polar(a).U, lambda a: ms.polar(a, rotation=True).U]
)
def test_the_nearest_orthogonal_matrix_at_the_identity(autodiff, nearest):
    found = autodiff.gradient(lambda a: nearest(a)[0, 1], np.eye(2))
    assert_allclose(found, [[0, 0.5], [-0.5, 0]], atol=1e-15)


@pytest.mark.parametrize("dtype", DOUBLES, ids=str)
def test_singular_values_that_differ_by_rounding(autodiff, rng, dtype):
    a = orthonormal(rng, (50, 4, 3), dtype)
    assert_gradient_is_right(autodiff, rng, lambda a: (by_svd(a).real ** 3).sum(), a, atol=1e-6)


@pytest.mark.parametrize("shape", [(3, 3), (4, 2), (2, 4)])
def test_polar_at_equal_singular_values_to_second_order(autodiff, rng, shape):
    def loss(a):
        return sum((x.real**3).sum() for x in ms.polar(a))

    a = np.stack([np.eye(*shape), orthonormal(rng, shape, complex)])
    assert_gradient_is_right(autodiff, rng, loss, a)
    direction = gaussian(rng, a.shape, a.dtype)
    (expected,) = central_difference(lambda a: [autodiff.gradient(loss, a)], [a], [direction])
    assert_allclose(autodiff.hessian_times(loss, a, direction), expected, atol=1e-7)


@pytest.mark.parametrize("values", [(2, 1, 0), (1, 1, 0), (3, 2, -1)])
def test_the_nearest_rotation_to_a_flat_or_mirrored_matrix(autodiff, rng, values):
    a = np.diag(np.array(values, float))
    assert_gradient_is_right(autodiff, rng, lambda a: ms.polar(a, rotation=True).U[0, 2], a)


@pytest.mark.parametrize(
    ("a", "expected"),
    [
        ([[1, 3], [2, 6]], [[6, -2], [-3, 1]]),
        (np.diag([0, 2, 3, 4]), np.diag([24, 0, 0, 0])),
        (np.diag([0, 0, 3]), np.zeros((3, 3))),
        ([[0]], [[1]]),
        ([[1, 2, 3], [4, 5, 6], [7, 8, 9]], [[-3, 6, -3], [6, -12, 6], [-3, 6, -3]]),
        (np.diag([1e-200, 1e-200]), np.diag([1e-200, 1e-200])),
        (np.diag([1e200, 1e200]), np.diag([1e200, 1e200])),
        ([[0, 1e-100], [1e100, 1]], [[1, -1e100], [-1e-100, 0]]),
        (np.diag([0, *[1] * 39]), np.diag([1, *[0] * 39])),
    ],
)
def test_the_gradient_of_det_is_the_cofactors(autodiff, a, expected):
    a = np.array(a, float)
    stack = np.stack([a, np.eye(len(a))])
    singular, regular = autodiff.gradient(lambda a: ms.det(a).sum(), stack)
    assert_allclose(singular, expected, rtol=1e-13, atol=1e-14 * np.abs(expected).max())
    assert_array_equal(regular, np.eye(len(a)))


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_det_at_singular_matrices_to_second_order(autodiff, rng, rank):
    def loss(a):
        return ms.det(a).imag

    a, direction = np.diag([2j] * rank + [0j] * (3 - rank)), gaussian(rng, (3, 3), complex)
    assert_gradient_is_right(autodiff, rng, loss, a)
    (expected,) = central_difference(lambda a: [autodiff.gradient(loss, a)], [a], [direction])
    assert_allclose(autodiff.hessian_times(loss, a, direction), expected, atol=1e-8)


@pytest.mark.parametrize(
    "spectrum",
    [ms.eigvalsh, ms.svdvals, ms.eigvals, lambda a: ms.eigh(a)[0], lambda a: ms.svd(a).S],
)
def test_a_spectrum_with_repeated_values(autodiff, spectrum):
    found = autodiff.gradient(lambda a: (spectrum(a).real ** 3).sum(), np.diag([2.0, 2, 1]))
    assert_allclose(found, np.diag([12, 12, 3]), atol=1e-14)


@pytest.mark.parametrize(
    "loss",
    [
        lambda a: (
            ms.eigh(a).eigenvectors[:, -1].prod() ** 2 + ms.eigh(a)[1][0, -1] * ms.eigh(a)[1][1, -1]
        ),
        lambda a: ms.eigvalsh(a).sum() * (lambda v: v[0, -1] * v[1, -1])(ms.eigh(a).eigenvectors),
        lambda a: ms.svdvals(a)[0] * (lambda u, _, vh: u[1, 0] * vh[0, 0])(*ms.svd(a)),
        lambda a: ms.svdvals(a)[0] * (lambda u, _, vh: u[3, 0] * vh[0, 0])(*ms.svd(a[:, :3])),
        lambda a: (lambda u, s, _: u[3, 0] * s[0] * u[0, 0])(*ms.svd(a[:, :2])),
    ],
)
def test_repeated_values_that_the_loss_does_not_see(autodiff, rng, loss):
    assert_gradient_is_right(autodiff, rng, loss, np.diag([5.0, 0, 0, 0]))


def spectral(function, a):
    w, v = ms.eigh(a)
    return ms.matmul(v * function(w)[..., None, :], v.mT.conj())


def rebuilt(a):
    u, s, vh = ms.svd(a, full_matrices=False)
    return ms.matmul(u * s[..., None, :], vh)


def test_values_near_zero_that_add_little_may_differ_by_rounding(autodiff, rng):
    a = np.diag([1e-17, 3e-17, 1, 2])
    assert_gradient_is_right(autodiff, rng, lambda a: spectral(lambda w: w**2, a).sum(), a)


@pytest.mark.parametrize(
    ("loss", "a", "cause"),
    [
        (lambda a: ms.eigh(a).eigenvectors[0, 1], np.eye(2), "repeat"),
        (lambda a: ms.eigh(a).eigenvectors[0, 1], np.diag([1, 1 + 1e-15]), "repeat"),
        (lambda a: spectral(lambda w: w**2, a)[0, 1], np.eye(2), "repeat"),
        (lambda a: spectral(lambda w: w**2, a)[0, 1], np.eye(2) + 1e-15, "repeat"),
        # Like a logarithm's, these send gradients of zero to the values and to the vectors.
        (lambda a: spectral(lambda w: w - 1, a)[0, 1], np.eye(2), "repeat"),
        (lambda a: rebuilt(a)[0, 1], np.zeros((2, 2)), "repeat"),
        (lambda a: rebuilt(a)[2, 1], np.eye(3, 2) * [1, 0], "vanish"),
        (lambda a: rebuilt(a)[1, 1].imag, np.diag([1, 0j]), "vanish"),
        (lambda a: rebuilt(a)[0, 1], np.eye(2), "repeat"),
        (lambda a: (ms.eigvals(a) ** 2).real.sum(), np.array([[2.0, 1], [0, 2]]), "full set"),
        (lambda a: ms.polar(a).U[0, 1], np.diag([1.0, 0, 0]), "not unique"),
    ],
)
def test_a_point_without_a_derivative_is_refused(autodiff, loss, a, cause):
    assert_is_refused(autodiff, loss, a, cause)


@pytest.mark.parametrize(("dtype", "weight"), [(np.complex128, 1e-9), (np.complex64, 1e-7)])
@pytest.mark.parametrize("vectors", [lambda a: ms.eigh(a).eigenvectors, lambda a: ms.svd(a).U])
def test_even_a_faint_dependence_on_phases_is_refused(autodiff, rng, vectors, dtype, weight):
    a = gaussian(rng, (500, 3, 3), dtype)
    assert_is_refused(autodiff, lambda a: weight * vectors(a).real.sum(), a, "phase")


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_rounding_is_not_taken_for_a_dependence_on_phases(autodiff, rng, dtype):
    def loss(a):
        """The second term is constant, so its gradient is what rounding leaves."""
        v = ms.eigh(a[:3]).eigenvectors
        return 1e6 * rebuilt(a).real.sum() + (abs(v) ** 2).sum() - (v * v.conj()).real.sum()

    found = autodiff.gradient(loss, gaussian(rng, (500, 3, 3), dtype))
    assert_allclose(found, 1e6, rtol=1e-2)


def test_a_dependence_on_the_extra_columns_basis_is_refused(autodiff, rng):
    assert_is_refused(autodiff, lambda a: 1e-9 * ms.svd(a).U[0, 3], rng.random((4, 2)), "basis")


@pytest.mark.parametrize(
    ("loss", "a", "cause"),
    [
        (lambda a: 1e-9 * ms.qr(a, mode="complete").Q[0, 3], np.vander([1.0, 2, 3, 4], 2), "basis"),
        (lambda a: ms.qr(a).Q.sum(), np.zeros((3, 2)), "dependent"),
    ],
)
def test_qr_refuses_without_waiting_for_a_gpu(autodiff, request, loss, a, cause):
    if request.node.get_closest_marker("cuda"):
        assert np.isnan(autodiff.gradient(loss, a)).any()
    else:
        assert_is_refused(autodiff, loss, a, cause)


def test_qr_of_dependent_columns_may_be_left_out(autodiff):
    a = np.stack([np.eye(3, 2), np.zeros((3, 2)), np.full((3, 2), np.nan)])
    found = autodiff.gradient(lambda a: (ms.qr(a).R[0] ** 2).sum(), a)
    assert_allclose(found, [2 * a[0], a[1], a[1]])


def test_unchecked_only_the_matrix_without_a_derivative_gets_nan(autodiff):
    def loss(a):
        w, v = ms.eigh(a, check=False)
        return ((w - 1) * v[:, 0] * v[:, 1]).sum()

    repeated, distinct = autodiff.gradient(loss, np.stack([np.eye(2), np.diag([1.0, 2])]))
    assert np.isnan(repeated[1, 0])
    assert_allclose(distinct, [[0, 0], [1, 0]])


def test_an_infinite_gradient_passes_through(autodiff):
    found = autodiff.gradient(lambda a: np.inf * rebuilt(a).sum(), np.diag([2.0, 1]))
    assert not np.isfinite(found).any()


def test_a_second_derivative_at_repeated_values_is_refused(autodiff):
    def hessian():
        loss = lambda a: ((ms.eigvalsh(a) - 1) ** 2).sum()  # noqa: E731
        return autodiff.hessian_times(loss, np.eye(2), np.ones((2, 2)))

    if isinstance(autodiff, JaxAutodiff):
        assert np.isnan(hessian()).any()
    else:
        with pytest.raises(RuntimeError, match=r"eigvalsh: the matrix .*second derivative"):
            hessian()


@pytest.mark.parametrize(
    "loss", [ms.cond, lambda a: ms.pinv(a, rtol=1e-6).sum()], ids=["cond", "pinv"]
)
def test_second_derivatives_that_repeated_values_do_not_affect(autodiff, rng, loss):
    a, direction = np.diag([3.0, 2, 2, 1]), gaussian(rng, (4, 4), float)
    (expected,) = central_difference(lambda a: [autodiff.gradient(loss, a)], [a], [direction])
    assert_allclose(autodiff.hessian_times(loss, a, direction), expected, atol=1e-7)


def test_forward_mode_gives_nan_for_what_rounding_hides(autodiff):
    a, direction = np.diag([1, 1 + 1e-15, 2]), np.ones((3, 3))
    vectors = autodiff.tangent(lambda a: ms.eigh(a).eigenvectors, a, direction)
    assert np.isnan(vectors).all(0).tolist() == [True, True, False]
    assert_allclose(autodiff.tangent(ms.eigvalsh, a, direction).sum(), 3)
    assert np.isnan(autodiff.tangent(ms.eigvals, np.eye(3, k=1), direction)).all()


@pytest.mark.parametrize(
    "loss",
    [lambda a: ms.lu_factor(a, check=False).lu.sum(), lambda a: ms.qr(a, mode="r")[1, 1]],
)
def test_factors_with_a_last_pivot_of_zero(autodiff, rng, loss):
    assert_gradient_is_right(autodiff, rng, loss, np.array([[2.0, 0], [1, 0]]))


@pytest.mark.parametrize(
    "op",
    [
        op
        for op in OPERATIONS
        if op.pivots_on == 0
        or (op.rejects_non_finite and op.takes(DOUBLES[0]) and op.function != "matrix_rank")
    ],
    ids=str,
)
def test_a_failed_matrix_spoils_only_its_own_gradient(autodiff, rng, op):
    """The other operands are shared, and the loss leaves the failed matrices out."""
    a, *others = op.operands(rng, float, (4,), 3, second_batch=())
    others = [x if is_floating(x) else x[0] for x in others]
    a[1::2] = 0 if op.pivots_on == 0 else np.nan

    def gradients(a, counted):
        def loss(a, *floating):
            rest = iter(floating)
            operands = [next(rest) if is_floating(x) else x.tolist() for x in others]
            results = select(op.unchecked(a, *operands), counted)
            return sum((x.real**2).sum() for x in without_freedom(op.function, results))

        return autodiff.gradients(loss, a, *filter(is_floating, others))

    alone, *shared_alone = gradients(a[::2], slice(None))
    among, *shared_among = gradients(a, slice(None, None, 2))
    assert_allclose(among[::2], alone, rtol=1e-12, atol=1e-13)
    assert not among[1::2].any()
    for x, y in zip(shared_among, shared_alone, strict=True):
        assert_allclose(x, y, rtol=1e-12, atol=1e-13)


def test_a_failed_matrix_that_counts_has_a_gradient_of_nan(autodiff):
    a = np.array([2.0, 0, 0])[:, None, None]
    found = autodiff.gradient(lambda a: ms.inv(a, check=False)[:2].sum(), a)
    assert_array_equal(found.ravel(), [-0.25, np.nan, 0])
    found = autodiff.gradient(lambda a: ms.slogdet(a).logabsdet[:2].sum(), a)
    assert_array_equal(found.ravel(), [0.5, np.nan, 0])
