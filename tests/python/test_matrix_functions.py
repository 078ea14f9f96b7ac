"""Matrix functions on defective, non-normal and badly scaled input, against exact values."""

import functools
import math

import numpy as np
import pytest
import scipy.linalg

import matstack as ms
from support.checks import adjoint, assert_at_most, assert_close, assert_same_bits, norm, tolerance
from support.matrices import OUTER_DTYPES, gaussian

NO_PRINCIPAL_VALUE = -3


def power(p):
    return lambda a, **options: ms.fractional_matrix_power(a, p, **options)


def jordan(value, n, coupling=1.0):
    return value * np.eye(n) + coupling * np.eye(n, k=1)


def rotated(a):
    q = np.linalg.qr(np.random.default_rng(len(a)).standard_normal(a.shape)).Q
    return q @ a @ q.T


def embedded(a, n):
    """Beside an identity, so that a small case reaches the routes of large ones."""
    return scipy.linalg.block_diag(a, np.eye(n - len(a), dtype=a.dtype)) if n else a


HARD = {
    "defective": rotated(jordan(2, 5)),
    "nearly-defective": np.array([[1 + 1e-9, 1], [0, 1 - 1e-9]]),
    "non-normal": np.array([[1, 1e4, 0], [0, 2, 1e4], [0, 0, 1.5]]).T,
    "close-pairs": rotated(np.kron(jordan(1, 2), [[0.5, 1], [-1, 0.5]])),
    "near-the-cut": np.array([[-1, 0.1], [-0.1, -1]]),
    "near-the-identity": np.eye(3) + 2.0**-17 * rotated(jordan(0.3, 3)),
    "graded": np.triu(np.ones((4, 4))) * [1e-6, 1e-2, 1, 30],
}
FUNCTIONS = {
    "expm": (ms.expm, lambda mp, a: mp.expm(a)),
    "logm": (ms.logm, lambda mp, a: by_eigenvalues(mp, a, mp.log)),
    "sqrtm": (ms.sqrtm, lambda mp, a: by_eigenvalues(mp, a, mp.sqrt)),
    "power": (power(-2.375), lambda mp, a: by_eigenvalues(mp, a, lambda x: x**-2.375)),
}


def by_eigenvalues(mp, a, function):
    """A change far below any rounding separates the eigenvalues of a defective matrix."""
    n = a.rows
    values, vectors = mp.eig(a + mp.diag([mp.mpf(10) ** -40 * k for k in range(n)]))
    return vectors * mp.diag([function(x) for x in values]) * vectors**-1


@functools.cache
def exact(name, case, dtype):
    mp = pytest.importorskip("mpmath").mp
    a = HARD[case].astype(dtype)
    with mp.workdps(120):
        return a, np.array(FUNCTIONS[name][1](mp, mp.matrix(a.tolist())).tolist(), complex)


@pytest.mark.parametrize("n", [0, 70])
@pytest.mark.parametrize("case", HARD)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_hard_cases_against_exact_values(device, dtype, name, case, n):
    a, expected = exact(name, case, dtype)
    found = device.call(FUNCTIONS[name][0], embedded(a, n))[: len(a), : len(a)]
    # A full matrix's Schur form is only as accurate as the matrix, whatever the size of its log.
    size = max(norm(expected), case == "near-the-identity")
    assert_at_most(norm(found - expected), tolerance(a) * size, "the error")


@pytest.mark.parametrize("n", [3, 20, 70])
@pytest.mark.parametrize("size", [1e-3, 1, 10])
def test_against_scipy(device, rng, n, size):
    a = gaussian(rng, (n, n), complex) * size / n**0.5
    for ours, theirs in [
        (ms.expm, scipy.linalg.expm),
        (ms.sqrtm, scipy.linalg.sqrtm),
        (power(0.3), lambda a: scipy.linalg.fractional_matrix_power(a, 0.3)),
    ]:
        expected = theirs(a)
        assert_at_most(norm(device.call(ours, a) - expected), 1e-11 * norm(expected), "the error")


@pytest.mark.parametrize("n", [0, 70, 140])
@pytest.mark.exhaustive
def test_a_large_entry_does_not_cost_expm_the_small_ones(device, dtype, n):
    huge = float(np.finfo(dtype).max) / 8
    e, cosh, sinh = math.e, math.cosh(1), math.sinh(1)
    for a, expected in [
        ([[1, 1e8], [0, -1]], [[e, 1e8 * sinh], [0, 1 / e]]),
        ([[-huge, 0], [0, 1]], [[0, 0], [0, e]]),
        ([[0, huge], [0, 0]], [[1, huge], [0, 1]]),
        ([[0, 2.0**100], [2.0**-100, 0]], [[cosh, 2.0**100 * sinh], [2.0**-100 * sinh, cosh]]),
        ([[-1e9, 0], [1e9, -0.5]], [[0, 0], [math.exp(-0.5) / (1 - 5e-10), math.exp(-0.5)]]),
    ]:
        found = device.call(ms.expm, embedded(np.array(a, dtype), n))
        assert_close(found[:2, :2], expected, ulps=60)


def test_expm_keeps_the_digits_of_a_decay(device, dtype):
    rates = np.array([-80.0, -20, -1, 0, 5, 80])
    assert_close(device.call(ms.expm, np.diag(rates).astype(dtype)), np.diag(np.exp(rates)), 400)


@pytest.mark.parametrize("n", [4, 17])
def test_neighbours_of_very_different_norms(device, rng, dtype, n):
    skew = gaussian(rng, (n, n), dtype)
    sizes = 10.0 ** np.arange(-12, 4)[:, None, None]
    a = (sizes * (skew - adjoint(skew))).astype(dtype)
    found = device.call(ms.expm, a)
    bound = tolerance(a) * np.maximum(1, norm(a) / n)
    assert_at_most(norm(found @ adjoint(found) - np.eye(n)), bound, "the loss of unitarity")
    for k in (0, 12, 15):
        assert_same_bits(device.call(ms.expm, a[[k] * len(a)])[0], found[k])


def test_the_logarithm_of_a_triangle_near_the_identity_keeps_its_digits(device, dtype):
    a = np.array([[1 + 2.0**-20, 2.0**-22], [0, 1 - 2.0**-21]], dtype)
    first, second = math.log1p(2.0**-20), math.log1p(-(2.0**-21))
    assert_close(device.call(ms.logm, a), [[first, (first - second) / 6], [0, second]])


@pytest.mark.parametrize("hermitian", [False, True])
def test_eigenvalues_that_span_the_range(device, dtype, hermitian):
    # The Hermitian forms scale the largest entry to 1, as eigh does.
    reach = np.finfo(dtype).maxexp // (8 if hermitian else 2)
    values = 2.0 ** np.array([-reach, 1, reach])
    a = np.diag(values).astype(dtype)
    for function, expected in [(ms.logm, np.log(values)), (ms.sqrtm, np.sqrt(values))]:
        assert_close(device.call(function, a, hermitian=hermitian), np.diag(expected))
    found = device.call(power(-0.25), a, hermitian=hermitian)
    assert_close(found, np.diag(values**-0.25), ulps=30 if hermitian else 2 * reach)


@pytest.mark.parametrize("n", [0, 70, 140])
@pytest.mark.parametrize("hermitian", [False, True])
def test_where_there_is_no_principal_value(device, hermitian, n):
    a = np.array([embedded(np.diag([x, 4.0]), n) for x in (9, -9, 0)])
    for name, constants, failing in [
        ("logm", (), [1, 2]),
        ("sqrtm", (), [1]),
        ("fractional_matrix_power", (0.5,), [1] if hermitian else [1, 2]),
        ("fractional_matrix_power", (-0.5,), [1, 2]),
        ("fractional_matrix_power", (3,), []),
        ("fractional_matrix_power", (-3,), [2]),
    ]:
        function = getattr(ms.with_status, name)
        x, status = device.call(function, a, *constants, hermitian=hermitian)
        assert status.tolist() == [NO_PRINCIPAL_VALUE * (k in failing) for k in range(3)]
        assert np.isnan(x[failing]).all()
        assert np.isfinite(np.delete(x, failing, 0)).all()
    with pytest.raises(ms.LinAlgError, match=r"^logm: 2 of 3 .* \(1,\), has no principal value"):
        device.call(ms.logm, a, hermitian=hermitian)


@pytest.mark.parametrize("n", [0, 70])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_real_pair_beside_the_cut_has_a_small_residual(device, dtype, n):
    gaps = np.finfo(dtype).eps ** np.array([0.5, 0.7, 0.8])
    blocks = [np.array([[0.5, 0, 0], [0, -1, 2 * gap], [0, -gap, -1]]) for gap in gaps]
    a = np.array([embedded(rotated(block), n) for block in blocks], dtype)
    exact = a.astype(float)
    root, logarithm = (device.call(f, a).astype(float) for f in (ms.sqrtm, ms.logm))
    for restored in (root @ root, scipy.linalg.expm(logarithm)):
        assert np.abs(restored - exact).max() < 90 * np.finfo(dtype).eps


def test_a_complex_matrix_takes_the_branch_above_the_cut(device):
    a = np.diag([-4, 1]).astype(complex)
    assert_close(device.call(ms.sqrtm, a), np.diag([2j, 1]))
    assert_close(device.call(ms.logm, a), np.diag([math.log(4) + math.pi * 1j, 0]))


@pytest.mark.parametrize("n", [0, 70])
def test_a_singular_matrix_has_a_root_unless_it_is_defective(device, dtype, n):
    a = np.array([embedded(x, n) for x in np.array([[[0, 0], [0, 0]], [[0, 1], [0, 0]]], dtype)])
    x, status = device.call(ms.with_status.sqrtm, a)
    assert status.tolist() == [0, NO_PRINCIPAL_VALUE]
    assert np.array_equal(x[0], a[0])


@pytest.mark.parametrize("hermitian", [False, True])
@pytest.mark.parametrize("p", [-3, -1, 0, 1, 2, 5])
@pytest.mark.parametrize("dtype", OUTER_DTYPES, ids=str)
def test_whole_powers_need_no_logarithm(device, dtype, p, hermitian):
    for n in (3, 70):
        a = rotated(np.diag(np.resize([-2, 1.5, -1], n))).astype(dtype)
        expected = np.linalg.matrix_power(a.astype(complex), p)
        error = norm(device.call(power(p), a, hermitian=hermitian) - expected)
        assert_at_most(error, tolerance(a) * norm(expected), "the error")


@pytest.mark.parametrize("n", [3, 9, 40, 140])
def test_a_hermitian_power_takes_rounding_as_zero(device, rng, dtype, n):
    column = gaussian(rng, (20 if n < 40 else 2, n, 1), dtype)
    a, size = column @ adjoint(column), adjoint(column) @ column
    error = norm(device.call(power(1.5), a, hermitian=True) - a * size**0.5)
    assert_at_most(error, tolerance(a) * norm(a * size**0.5), "the error")


@pytest.mark.parametrize("p", [math.nan, math.inf, 1e7, None])
def test_an_exponent_out_of_range(p):
    with pytest.raises(ValueError, match=r"^fractional_matrix_power: p is .*, expected a real"):
        ms.fractional_matrix_power(np.eye(2), p)


def test_a_long_hermitian_stack_is_taken_in_parts(device):
    values = np.linspace(1, 2, 4_300_000).reshape(2, -1, 1, 1)
    values[1, -1] = -1
    x, status = device.call(ms.with_status.sqrtm, values, hermitian=True)
    assert np.flatnonzero(status).tolist() == [values.size - 1]
    np.testing.assert_allclose(x.ravel()[:-1] ** 2, values.ravel()[:-1], rtol=1e-15)


@pytest.mark.parametrize("hermitian", [False, True])
@pytest.mark.parametrize(
    ("function", "slope", "curvature"),
    [
        (ms.expm, math.e, math.e),
        (ms.logm, 1, -1),
        (ms.sqrtm, 0.5, -0.25),
        (power(0.3), 0.3, -0.21),
        (power(2), 2, 2),
    ],
)
def test_derivatives_at_the_identity(autodiff, rng, function, slope, curvature, hermitian):
    direction = np.tril(rng.standard_normal((3, 3)))
    full = direction + np.tril(direction, -1).T * hermitian

    def value(a):
        return function(a, hermitian=hermitian)

    def trace(a):
        return value(a).diagonal().sum()

    check = functools.partial(np.testing.assert_allclose, atol=1e-13)
    check(autodiff.tangent(value, np.eye(3), direction), slope * full)
    check(autodiff.gradient(trace, np.eye(3)), slope * np.eye(3))
    expected = direction + np.tril(direction, -1) if hermitian else direction.T
    check(autodiff.hessian_times(trace, np.eye(3), direction), curvature * expected)


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_the_tangent_of_expm_at_a_defective_matrix(autodiff, rng, size):
    a, direction = rotated(jordan(-1, 4, 5)), rng.standard_normal((4, 4))
    expected = scipy.linalg.expm_frechet(a, direction, compute_expm=False)
    found = autodiff.tangent(ms.expm, a, size * direction) / size
    assert_at_most(norm(found - expected), 1e-13 * norm(expected), "the error")


@pytest.mark.parametrize("gap", [0.0, 1e-15, 1e-8, 1e-3, 1e9])
def test_hermitian_tangents_lose_nothing_between_close_eigenvalues(autodiff, gap):
    a, direction = np.diag([1, 1 + gap]), np.array([[0.0, 0], [1, 0]])
    gap = a[1, 1] - 1
    found = autodiff.tangent(lambda a: ms.logm(a, hermitian=True), a, direction)
    assert_close(found[1, 0], math.log1p(gap) / gap if gap else 1)
    found = autodiff.tangent(lambda a: ms.expm(-a, hermitian=True), a, direction)
    assert_close(found[1, 0], (math.expm1(-gap) / gap if gap else -1) / math.e)
