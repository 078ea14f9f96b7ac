"""JAX under `accelerate()`, against JAX alone."""

import numpy as np
import pytest

import matstack as ms
from support.matrices import gaussian

pytestmark = pytest.mark.once

jnp = pytest.importorskip("jax.numpy")
LA = jnp.linalg


def both(jax, function, *arrays):
    """JAX keeps what it has compiled, whether or not that was accelerated."""
    jax.clear_caches()
    with ms.accelerate() as report:
        found = jax.jit(function)(*arrays)
    jax.clear_caches()
    return found, jax.jit(function)(*arrays), report


def operands(rng, dtype=np.float64):
    return gaussian(rng, (300, 4, 4), dtype) + np.diag([5, 10, 15, 20]), gaussian(
        rng, (300, 4, 2), dtype
    )


def everything(a, b):
    from jax.lax.linalg import triangular_solve

    s = a @ a.mT.conj()
    (u, values, vh), (w, v), (q, r) = LA.svd(b, full_matrices=False), LA.eigh(s), LA.qr(b)
    return [
        *(LA.solve(a[:, ::-1], b), LA.inv(a), LA.slogdet(a)[1], LA.cholesky(s), LA.svdvals(a)),
        *(u * values[:, None] @ vh, v * w[:, None] @ v.mT.conj(), q @ r, abs(r), w, values),
        triangular_solve(a, b.mT, lower=True, transpose_a=True, conjugate_a=True),
    ]


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_stacks_are_taken_and_agree(jax, rng, dtype):
    found, plain, report = both(jax, everything, *operands(rng, dtype))
    names = {"cholesky", "eigh", "lu", "qr", "svd", "triangular_solve"}
    assert {name for name in report.taken if "jax" in name} == {
        f"jax.lax.linalg.{x}" for x in names
    }
    assert not report.declined
    for ours, theirs in zip(found, plain, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10, strict=True)


def test_gradients_of_a_mapped_function(jax, rng):
    def loss(a, b):
        return LA.solve(a, b).sum() + LA.svdvals(a).prod() + LA.cholesky(a @ a.T).sum()

    found, plain, report = both(jax, jax.vmap(jax.grad(loss)), *operands(rng))
    assert len(report.taken) == 4
    np.testing.assert_allclose(found, plain, rtol=1e-9)


def test_failed_members_are_as_in_jax(jax, rng):
    a, _ = operands(rng)
    a[7], a[8] = 0, np.nan
    found, plain, report = both(jax, lambda a: (LA.cholesky(a @ a.mT), LA.inv(a)), a)
    assert report.taken
    for ours, theirs in zip(found, plain, strict=True):
        assert np.array_equal(*(np.isfinite(x).all((1, 2)) for x in (ours, theirs)))
        np.testing.assert_allclose(ours[9:], theirs[9:], atol=1e-12)
    if found[1].device.platform == "cpu":
        np.testing.assert_array_equal(found[1][7:9], plain[1][7:9])


def test_lone_matrices_and_exports_stay_with_jax(jax, rng):
    a, _ = operands(rng)
    found, plain, report = both(jax, lambda a: LA.svd(a).U, a[0])
    assert (report.taken, report.declined) == ({}, {"jax.lax.linalg.svd": 1})
    np.testing.assert_array_equal(found, plain)
    with ms.accelerate():
        assert "@matstack" in jax.jit(LA.svd).lower(a).as_text()
        assert "@matstack" not in jax.export.export(jax.jit(LA.svd))(a).mlir_module()
    jax.clear_caches()
    assert "@matstack" not in jax.jit(LA.svd).lower(a).as_text()
