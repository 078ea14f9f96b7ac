"""What is particular to the Cholesky family: matrices that are not positive definite, and range."""

import numpy as np
import pytest

import matstack as ms
from operations.cholesky import judge_cholesky
from support.checks import assert_close, assert_solves, hermitian_from, widen
from support.matrices import Source, rep

ROUTES = [2, 4, 7, 16, 32, 40]


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("n", ROUTES)
def test_the_factor_works_in_cholesky_solve(device, rng, dtype, n, upper):
    source = Source(rng, dtype, (n,), n, second_batch=(), right_hand_sides=1)
    a, b = source.hermitian(upper, positive=True), source.right_hand_side()
    factor = device.call(ms.cholesky, a, upper=upper)
    x = device.call(ms.cholesky_solve, factor, b[:, 0], upper=upper)
    assert_solves(widen(hermitian_from(a, upper)), x[..., None], b)


@pytest.mark.parametrize("n", ROUTES)
def test_the_status_is_the_first_minor_that_is_not_positive(device, dtype, n):
    """Matrix k has a positive diagonal, and fails only once its row k is eliminated."""
    a = rep(np.eye(n, dtype=dtype), n)
    for k in range(1, n):
        a[k, k, 0] = a[k, 0, k] = 1 + k % 2
    expected = [0, *range(2, n + 1)]
    for function, arguments, options in [
        (ms.with_status.cholesky, (a,), {}),
        (ms.with_status.cholesky, (a,), {"upper": True}),
        (ms.with_status.solve, (a, a), {"positive_definite": True}),
    ]:
        result, status = device.call(function, *arguments, **options)
        assert status.tolist() == expected
        assert np.isnan(result[1:]).all()
    with pytest.raises(ms.LinAlgError, match="positive definite"):
        device.call(ms.cholesky, -a[0])


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("n", ROUTES)
def test_non_finite_input_outranks_a_failing_pivot(device, n, value):
    a = np.stack([np.eye(n), -np.eye(n)])
    a[:, -1, -1] = value
    assert device.call(ms.with_status.cholesky, a)[1].tolist() == [-2, -2]


@pytest.mark.parametrize("n", ROUTES)
def test_imaginary_parts_on_the_diagonal_are_ignored(device, rng, n):
    a = Source(rng, np.complex128, (5,), n).hermitian(positive=True)
    judge_cholesky(device.call(ms.cholesky, a + 3j * np.eye(n)), a)


@pytest.mark.parametrize("n", ROUTES)
def test_a_diagonal_that_spans_the_range(device, dtype, n):
    info = np.finfo(dtype)
    values = np.resize([info.max, info.smallest_subnormal, 1], n)
    a = rep(np.diag(values).astype(dtype), 5)
    assert_close(device.call(ms.cholesky, a), np.diag(np.sqrt(values)))


@pytest.mark.parametrize("n", ROUTES)
def test_a_small_factor_and_a_tiny_right_hand_side(device, dtype, n):
    """The factor alone looks safe from overflow, but the solution is divided by it twice."""
    top = np.finfo(dtype).maxexp
    roots = np.resize([1 - top // 4, -2 - top // 2], n)
    sides = np.resize([-5 * top // 8, -2 - top // 2], n)
    factor = rep(np.diag(2.0**roots).astype(dtype), 5)
    b = rep((2.0**sides).astype(dtype)[:, None], 5)
    x = device.call(ms.cholesky_solve, factor, b)
    assert_close(x / 2.0 ** (sides - 2 * roots)[:, None], np.ones((n, 1)))
