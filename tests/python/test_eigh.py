"""What is particular to eigh and eigvalsh: known spectra, range and the generalised form."""

import numpy as np
import pytest

import matstack as ms
from operations.eigen import judge_eigh, judge_eigvalsh
from support.checks import assert_at_most, assert_close, assert_orthonormal_columns, tolerance
from support.matrices import Source, rep

ROUTES = [2, 3, 4, 7, 16, 32, 40]


def exercise(device, *matrices):
    judge_eigh(device.call(ms.eigh, *matrices), *matrices)
    judge_eigvalsh(device.call(ms.eigvalsh, *matrices), *matrices)


@pytest.mark.parametrize("n", ROUTES)
def test_the_second_difference_matrix(device, dtype, n):
    a = rep(2 * np.eye(n, dtype=dtype) - np.eye(n, k=-1, dtype=dtype), 5)
    expected = 2 - 2 * np.cos(np.pi * np.arange(1, n + 1) / (n + 1))
    assert_at_most(abs(device.call(ms.eigvalsh, a) - expected), tolerance(a), "the error")


@pytest.mark.parametrize("n", ROUTES)
def test_structured_matrices(device, dtype, n):
    i, j = np.indices((n, n))
    path = abs(i - j) == 1
    wilkinson = path + np.diag(abs(np.arange(n) - (n - 1) / 2))
    glued = np.where(np.maximum(i, j) % 4, 1, np.finfo(dtype).eps) * path + np.eye(n)
    arrow = np.eye(n) + (np.minimum(i, j) == 0)
    graded = [0.25 ** (i + j) * (1 + np.eye(n)), 0.25 ** (2 * n - i - j) * (1 + np.eye(n))]
    matrices = [np.eye(n), np.eye(n)[::-1], np.diag(-np.arange(n)), path, 1 / (1 + i + j)]
    exercise(device, np.stack([*matrices, wilkinson, glued, arrow, *graded]).astype(dtype))


@pytest.mark.once
@pytest.mark.parametrize("count", [1, 2])
def test_large_matrices_whose_columns_dwindle_to_underflow(device, dtype, count):
    i, j = np.indices((258, 258))
    for matrix in np.ones_like(i), 0.25 ** (2 * len(i) - i - j) * (1 + (i == j)):
        exercise(device, rep(matrix.astype(dtype), count))


@pytest.mark.once
@pytest.mark.parametrize("n", [100, 160])
def test_a_few_constant_matrices(device, dtype, n):
    """cuSOLVER's batched routine does not converge on these as they are."""
    exercise(device, np.multiply.outer([1, -1, 2**-5, 1.7], np.ones((n, n))).astype(dtype))


@pytest.mark.once
@pytest.mark.parametrize("kind", ["repeated", "half-rank"])
def test_close_values_of_a_few_large_matrices_ascend(device, rng, dtype, kind):
    """cuSOLVER leaves some of these out of order."""
    exercise(device, Source(rng, dtype, (40,), 64, kind=kind).hermitian())


@pytest.mark.parametrize("n", ROUTES)
def test_eigenvalues_near_overflow(device, rng, dtype, n):
    exercise(device, Source(rng, dtype, (5,), n, exponent=np.finfo(dtype).maxexp - 2).hermitian())


@pytest.mark.parametrize("n", ROUTES)
def test_subnormal_input(device, dtype, n):
    unit = np.finfo(dtype).smallest_subnormal
    a = np.eye(n)
    a[:2, :2] = [[3, 4], [4, -3]]
    w, v = device.call(ms.eigh, rep(a.astype(dtype) * (64 * unit), 5))
    assert_at_most(abs(w / unit - 64 * np.array([-5] + [1] * (n - 2) + [5])), 1, "the error")
    assert_orthonormal_columns(v, tolerance(v))


@pytest.mark.parametrize("n", ROUTES)
def test_imaginary_parts_on_the_diagonal_are_ignored(device, rng, n):
    source = Source(rng, np.complex128, (5,), n)
    a, b = source.hermitian() + 3j * np.eye(n), source.hermitian(positive=True) - 2j * np.eye(n)
    exercise(device, a)
    exercise(device, a, b)


# The last is not repeated with LAPACK preferred, since only our own kernels promise this.
@pytest.mark.parametrize(
    ("count", "n"), [(2000, 2), (200, 7), (3, 20), pytest.param(40, 40, marks=pytest.mark.once)]
)
def test_a_singular_pair_has_a_value_of_exactly_zero(device, rng, dtype, count, n):
    """Its square root is then no NaN. The products of its entries need not be exact."""
    x = rng.integers(1, 2000, (count, 2, 1)) * rng.choice([-1, 1], (count, 2, 1))
    x[0] = [[1], [2]]
    a = rep(np.eye(n, dtype=dtype), count)
    a[:, :2, :2] = x @ x.mT
    assert not device.call(ms.eigvalsh, a)[:, 0].any()
    assert not device.call(ms.eigh, a).eigenvalues[:, 0].any()


def test_a_known_generalised_problem(device):
    w, v = device.call(ms.eigh, np.array([[2.0, -1], [-1, 2]]), np.array([[2.0, 1], [1, 2]]))
    assert_close(w, [1 / 3, 3])
    assert_close(abs(v), [6**-0.5, 2**-0.5])


@pytest.mark.parametrize("n", ROUTES)
def test_an_ill_conditioned_b(device, rng, n):
    a = Source(rng, np.float64, (5,), n).hermitian()
    exercise(device, a, Source(rng, np.float64, (5,), n, kind="graded").hermitian(positive=True))


@pytest.mark.parametrize("n", ROUTES)
@pytest.mark.parametrize("function", ["eigh", "eigvalsh"])
def test_failures_of_b(device, function, n):
    a, b = np.eye(n), rep(np.eye(n), 4)
    b[1, -1, -1], b[2, -1, 0], b[3, 0, 0] = -1, np.nan, np.inf
    result, status = device.call(getattr(ms.with_status, function), a, b)
    assert status.tolist() == [0, n, -2, -2]
    for array in result if function == "eigh" else [result]:
        assert np.isnan(array[1:]).all()
    with pytest.raises(ms.LinAlgError, match=f"{function}.*positive definite"):
        device.call(getattr(ms, function), a, b[1])


def test_b_must_match_a(device):
    for b in (np.eye(5), np.ones((7, 5)), np.ones(7)):
        with pytest.raises(ValueError, match=r"eigh.*\bb\b"):
            device.call(ms.eigh, np.eye(7), b)
