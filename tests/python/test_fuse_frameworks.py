"""Fused functions on the arrays of each library, and under its transforms."""

import numpy as np
import pytest

import matstack as ms
from support import chains
from support.chains import assert_agree, kalman, kalman_round, looped
from support.devices import map_arrays

pytestmark = pytest.mark.once

F8 = np.dtype("f8")
fused_kalman = ms.fuse(kalman)


def both(state, z, *model):
    return fused_kalman(*state, z[0], *model), ms.scan(kalman_round, state, z, *model)


def both_plainly(state, z, *model):
    return kalman(*state, z[0], *model), looped(kalman_round, state, z, *model)


def test_torch_compile_has_one_graph_for_any_batch(torch, torch_device, rng):
    torch.compiler.reset()
    compiled = torch.compile(both, fullgraph=True, backend="aot_eager")
    for count in (5, 8, 13):
        arguments = chains.journeys(rng, count, F8)
        state, z, f, *model = torch_device.put(arguments)
        with (
            torch.compiler.set_stance("fail_on_recompile" if count == 13 else "default")
            if hasattr(torch.compiler, "set_stance")
            else torch.enable_grad()
        ):
            found = compiled(state, z, f.requires_grad_(), *model)
        assert_agree(torch_device.get(found), both_plainly(*arguments), 1000)
        results = found, both_plainly(state, z, f, *model)
        gradients = (torch.autograd.grad(x[0][1].sum() + x[1][1].sum(), f)[0] for x in results)
        assert_agree(*map(torch_device.get, gradients), 10_000)


def test_inductor_keeps_numbers_and_failures(torch, torch_device):
    fused = ms.fuse(lambda a, shift: ms.cholesky(a + shift))
    compiled = torch.compile(lambda a, shift: fused(a.mT, shift), fullgraph=True)
    a = torch_device.put(np.tile(np.eye(2), (3, 1, 1)))
    for shift in (0.5, 2.0):
        assert_agree(*torch_device.get((compiled(a, shift), ms.cholesky(a + shift))))
    with pytest.raises(ms.LinAlgError, match=r"test_fuse_frameworks\.py.*not positive definite"):
        compiled(a, -2.0)


def test_an_exported_program_keeps_its_gradient(torch, rng):
    class Filter(torch.nn.Module):
        def forward(self, x, p, z, f, h, q, r):
            return fused_kalman(x, p, z, f, h, q, r)[1]

    arguments = tuple(map(torch.tensor, chains.tracks(rng, 4, F8)))
    exported = torch.export.export(Filter(), arguments, strict=False).module()
    h = arguments[4].requires_grad_()
    results = exported(*arguments), kalman(*arguments)[1]
    assert_agree(*(torch.autograd.grad(x.sum(), h)[0].numpy() for x in results), 10_000)


def mapped_case(rng):
    """Three models, each for all the tracks, and three sets of measurements along the last axis."""
    state, z, f, *rest = chains.journeys(rng, 5, F8)
    zs, fs = np.stack([z, 2 * z, -z], -1), np.stack([f, f / 2, f.T])
    each = [both_plainly(state, zs[..., i], fs[i], *rest) for i in range(3)]
    expected = np.stack([x[0][0] for x in each]), np.stack([x[1][1] for x in each])

    def function(state, z, *model):
        once, scanned = both(state, z, *model)
        return once[0], scanned[1]

    return function, (None, -1, 0, None, None, None), (state, zs, fs, *rest), expected


def test_torch_vmap(torch, torch_device, rng):
    function, axes, arguments, expected = mapped_case(rng)
    found = torch.vmap(function, axes)(*torch_device.put(arguments))
    assert_agree(torch_device.get(found), expected, 1000)


def test_jax_jit_and_vmap(jax, rng):
    function, axes, arguments, expected = mapped_case(rng)
    found = jax.jit(jax.vmap(function, axes))(*map_arrays(jax.numpy.asarray, arguments))
    assert_agree(found, expected, 1000)


@pytest.mark.parametrize("order", ["grad of vmap", "vmap of grad", "jacobians"])
def test_jax_transforms_compose(jax, rng, order):
    x, p, z, f, *rest = map_arrays(jax.numpy.asarray, chains.tracks(rng, 3, F8, 2))

    def transformed(chain):
        def loss(f, p):
            return (chain(x, p, z, f, *rest)[0] ** 2).sum()

        if order == "grad of vmap":
            return jax.grad(lambda f, p: jax.vmap(loss, (None, 0))(f, p).sum(), (0, 1))(f, p)
        if order == "vmap of grad":
            return jax.vmap(jax.grad(loss, (0, 1)), (None, 0))(f, p)
        return jax.jacfwd(loss)(f, p), jax.hessian(loss)(f, p)

    found, expected = (jax.jit(lambda f=f: transformed(f))() for f in (fused_kalman, kalman))
    assert_agree(found, expected, 10_000)


def test_jax_raises_outside_jit_and_blanks_inside(jax):
    fused, a = ms.fuse(lambda a: ms.cholesky(a)), jax.numpy.array([np.eye(2), -np.eye(2)])
    with pytest.raises(ms.LinAlgError, match=r"test_fuse_frameworks.py:\d+: cholesky: 1 of 2"):
        fused(a)
    factors, status = jax.jit(fused.with_status)(a)
    assert status.tolist() == [0, 1]
    assert np.isnan(factors[1]).all()


def test_jax_without_double_precision(rng):
    jnp = pytest.importorskip("jax.numpy")
    a = jnp.ones((3, 2, 2), "float32")

    def function(a, shift):
        return ms.inv(a + shift * np.eye(2))

    assert_agree(ms.fuse(function)(a, 2.0), function(a, 2.0))


def test_dask_is_lazy_and_takes_any_chunks(rng):
    da = pytest.importorskip("dask.array")
    (x, p), z, *model = arguments = chains.journeys(rng, 10, F8)
    lazy = (da.from_array(x, (3, 2, 1)), da.from_array(p, (4, 4, 4))), da.from_array(z, 2), *model
    assert_agree(da.compute(both(*lazy))[0], both_plainly(*arguments), 1000)
    failing = fused_kalman(x, -100 * lazy[0][1], z[0], *model)[0]
    with pytest.raises(ms.LinAlgError, match=r"chains\.py"):
        failing.compute()


@pytest.mark.cuda
def test_cupy(rng):
    cupy = pytest.importorskip("cupy")
    arguments = chains.journeys(rng, 50, F8)
    found = both(*map_arrays(cupy.asarray, arguments))
    assert_agree(map_arrays(lambda x: x.get(), found), both_plainly(*arguments), 1000)
