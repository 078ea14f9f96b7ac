"""Each kind of matrix norm."""

import functools

import numpy as np
import pytest

import matstack as ms
from operations.norm import judge_matrix_norm
from support.checks import assert_close
from support.matrices import Source, gaussian

each_order = pytest.mark.parametrize("ord", ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])


@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (9, 4), (4, 9), (70, 40), (0, 3), (3, 0)])
@each_order
def test_values(device, rng, dtype, ord, shape):
    kinds = ("plain", "huge", "tiny", "zero")
    a = np.array([Source(rng, dtype, (), *shape, kind).general() for kind in kinds])
    for keepdims in (False, True):
        found = device.call(ms.matrix_norm, a, ord=ord, keepdims=keepdims)
        judge_matrix_norm(found, a, ord, keepdims)


@each_order
def test_input_that_is_not_finite(device, dtype, ord):
    a = np.array([np.diag([x, 1]) for x in (1, np.nan, np.inf)], dtype)
    x, status = device.call(ms.with_status.matrix_norm, a, ord=ord)
    if ord in ("nuc", 2, -2):
        assert status.tolist() == [0, -2, -2]
        assert np.isnan(x[1:]).all()
    else:
        assert not status.any()
        np.testing.assert_array_equal(x[1:], [np.nan, 1 if ord in (-1, -np.inf) else np.inf])


@pytest.mark.parametrize("shape", [(2_000_000, 1), (1, 2_000_000), (700_000, 3)])
def test_a_long_sum_keeps_its_digits(device, shape):
    a = np.full(shape, 0.1, np.float32)
    for ord in ("fro", 1, np.inf):
        expected = np.linalg.matrix_norm(a.astype(float), ord=ord)
        assert_close(device.call(ms.matrix_norm, a, ord=ord), expected, ulps=1000)


@each_order
def test_as_a_step_of_a_fused_function(rng, dtype, ord):
    a, fused = gaussian(rng, (19, 3, 5), dtype), ms.fuse(lambda a: ms.matrix_norm(a, ord=ord))
    assert "passes: 1" in fused.explain(a)
    judge_matrix_norm(fused(a), a, ord)


@pytest.mark.once
@pytest.mark.parametrize("keepdims", [False, True])
@each_order
def test_derivatives(torch, torch_device, rng, ord, keepdims):
    point = [torch_device.put(gaussian(rng, (2, 3, 4), complex)).requires_grad_()]
    function = functools.partial(ms.matrix_norm, ord=ord, keepdims=keepdims)
    torch.autograd.gradcheck(function, point, check_forward_ad=True, fast_mode=True)
    torch.autograd.gradgradcheck(function, point, fast_mode=True)


@each_order
def test_the_gradient_at_a_corner_is_finite(autodiff, ord):
    found = autodiff.gradient(
        lambda a: ms.matrix_norm(a, ord=ord).sum(), np.array([np.eye(2), np.zeros((2, 2))])
    )
    np.testing.assert_allclose(found[0], np.eye(2) * {"fro": 0.5**0.5, "nuc": 1}.get(ord, 0.5))
    assert np.isfinite(found[1]).all()


@pytest.mark.parametrize("ord", [0, 3, "frobenius", "2", "inf", None, [1]])
def test_an_unknown_order(ord):
    with pytest.raises(ValueError, match=r"^matrix_norm: ord must be 'fro', 'nuc', 1, .* got"):
        ms.matrix_norm(np.eye(2), ord=ord)
