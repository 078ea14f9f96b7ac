"""Derivatives of fused functions, against finite differences and the undecorated function's."""

import numpy as np
import pytest

import matstack as ms
from support import chains
from support.chains import assert_agree, kalman_round, looped
from support.devices import arrays_in
from support.matrices import gaussian
from support.smooth import cases

pytestmark = pytest.mark.once

F8 = np.dtype("f8")


def leaves(torch, *arrays):
    torch.manual_seed(0)
    return [torch.tensor(x, requires_grad=x.dtype.kind in "fc") for x in arrays]


def check(torch, function, point, second_order=True):
    torch.autograd.gradcheck(function, point, check_forward_ad=True, fast_mode=True)
    if second_order:
        torch.autograd.gradgradcheck(function, point, fast_mode=True)


@pytest.mark.parametrize("case", cases(), ids=str)
@pytest.mark.exhaustive
def test_each_step_in_both_modes(torch, rng, case):
    function, point = case.problem(rng, lambda x: leaves(torch, x)[0])
    if case.op.function == "lu_solve":
        lu, pivots, b = leaves(torch, *case.op.operands(rng, case.dtype, (2,), 3))
        check(torch, ms.fuse(case.op, ranks=(2, 1, 2)), (lu, pivots, b))
    else:
        check(torch, ms.fuse(function), point, second_order=case.shape == (3, 3))


def smooth_maps(a, b):
    xp = a.__array_namespace__()
    names = "sqrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh abs sign reciprocal"
    found = [getattr(xp, name)(a) for name in names.split()]
    found += [a / b, b / a, a**b, a.conj() * b.real - b.imag, xp.where(a.real > 0.5, a, b)]
    found += [a[..., [0, 0, 1], ::-1], xp.concat([a, a * b], axis=-2), xp.prod(a, axis=-1)]
    x, y = a.real, b.real
    found += [getattr(xp, name)(x) for name in ("asin", "acos", "atan", "asinh", "atanh")]
    names = "atan2 hypot maximum minimum copysign logaddexp remainder"
    found += [getattr(xp, name)(x, y) for name in names.split()]
    return (
        *found,
        xp.acosh(1 + x),
        xp.max(x, axis=-1),
        xp.min(x, axis=(-2, -1)),
        xp.clip(x, y, 0.7),
    )


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_elementwise_functions_and_moves(torch, rng, imaginary):
    a, b = (rng.uniform(0.2, 0.8, s) + imaginary * rng.random(s) for s in [(2, 2, 3), (1, 3)])
    fused = ms.fuse(smooth_maps)
    torch.autograd.gradcheck(fused, leaves(torch, a, b), check_forward_ad=True)


def test_the_determinant_of_a_singular_member_has_a_gradient(torch, rng):
    a = gaussian(rng, (20, 3, 3), F8)
    a[11] = np.diag([2, 3, 0])
    (a,) = leaves(torch, a)
    assert_agree(
        *(torch.autograd.grad(f(a).sum(), a)[0].numpy() for f in (ms.fuse(ms.det), ms.det))
    )


def loss_of(function):
    return lambda *arguments: sum((abs(x) ** 2).sum() for x in arrays_in(function(*arguments)))


@pytest.mark.parametrize(("dtype", "n"), [("f8", 6), ("c16", 2), ("f8", 70)])
def test_a_chain_with_shared_operands(autodiff, rng, dtype, n):
    arguments = chains.tracks(rng, 3 if n > 32 else 261, np.dtype(dtype), n)
    found, expected = (
        tuple(autodiff.gradients(loss_of(f), *arguments))
        for f in (ms.fuse(chains.kalman), chains.kalman)
    )
    assert_agree(found, expected, 10_000)


@pytest.mark.parametrize(("n", "shares_covariance"), [(4, False), (2, True), (70, False)])
def test_a_scan(autodiff, rng, n, shares_covariance):
    (x, p), *rest = chains.journeys(rng, 5, F8, n, rounds=3)
    arguments = (x, p[0] if shares_covariance else p, *rest)
    found, expected = (
        tuple(
            autodiff.gradients(
                loss_of(lambda x, p, *r, run=run: run(kalman_round, (x, p), *r)), *arguments
            )
        )
        for run in (ms.scan, looped)
    )
    assert_agree(found, expected, 10_000)


def test_tangents_and_second_derivatives_of_a_scan(autodiff, rng):
    def step(x, a):
        x = ms.solve(a, x * x) + x
        return x, x.sum(-1)

    a = gaussian(rng, (3, 4, 2, 2), F8) + 4 * np.eye(2)
    direction = gaussian(rng, a.shape, F8)

    def derivatives(run):
        def function(a):
            return run(step, a[0, 0] / 4, a)[1]

        hessian = autodiff.hessian_times(loss_of(function), a, direction)
        return autodiff.tangent(function, a, direction), hessian

    assert_agree(derivatives(ms.scan), derivatives(looped), 10_000)


def test_a_scan_of_which_the_loss_uses_a_part(torch, rng):
    def step(carry, item, rate):
        first, second, third = carry
        return (second * rate, third @ item, third + 1), (item * item, first)

    def function(first, third, items, rate):
        carry, outputs = ms.scan(step, (first, 2 * first, third), items, rate)
        return (*carry, *outputs)

    shapes = [(3, 2, 2), (2, 2), (4, 1, 2, 2), ()]
    point = leaves(torch, *(gaussian(rng, shape, F8) for shape in shapes))
    torch.autograd.gradcheck(function, point, check_forward_ad=True)


def test_a_failed_member_that_the_loss_leaves_out_spoils_nothing(autodiff, rng):
    x, p, z, *model = chains.tracks(rng, 6, F8)
    p[0] *= -100
    fused = ms.fuse(chains.kalman)
    found = autodiff.gradients(lambda *a: fused(*a, check=False)[0][1:].sum(), x, p, z, *model)
    expected = autodiff.gradients(
        lambda *a: chains.kalman(*a)[0].sum(), x[1:], p[1:], z[1:], *model
    )
    assert_agree(tuple(found[3:]), tuple(expected[3:]), 10_000)
    assert not found[1][0].any()
    spoilt = autodiff.gradients(lambda *a: fused(*a, check=False)[0].sum(), x, p, z, *model)
    assert np.isnan(spoilt[1][0]).all()
    assert np.isfinite(spoilt[1][1:]).all()


def test_a_captured_parameter_gets_its_gradient(torch, rng):
    (weight,), a = leaves(torch, np.eye(2)), torch.ones(5, 2, 2, dtype=torch.float64)
    fused = ms.fuse(lambda a: (2 * weight) @ a)
    for _ in range(2):
        assert torch.autograd.grad(fused(a).sum(), weight)[0].tolist() == [[20, 20], [20, 20]]
