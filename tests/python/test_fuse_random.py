"""Random chains agree with their undecorated functions, in values and in gradients."""

import numpy as np
import pytest

import matstack as ms
from support.chains import assert_agree
from support.devices import TorchDevice
from support.matrices import DTYPES, gaussian

pytest.importorskip("hypothesis")

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st


def adjoint(a):
    return a.conj().mT


def gram(xp, a):
    """Positive definite and well conditioned, with distinct eigenvalues."""
    n = a.shape[-1]
    ramp = xp.asarray(np.diag(2.0 + np.arange(n)), dtype=a.dtype, device=a.device)
    return adjoint(a) @ a / (1 + (abs(a) ** 2).sum((-2, -1))[..., None, None]) + ramp


def like(a, b):
    """A matrix of a's shape, from b's elements."""
    rows, columns = (np.arange(n) % m for n, m in zip(a.shape[-2:], b.shape[-2:], strict=True))
    return b[..., rows, :][..., columns]


# Each is smooth, and keeps its results of order 1.
LINKS = {
    "sum": lambda xp, a, b: a + like(a, b),
    "difference": lambda xp, a, b: like(a, b) - 0.5 * a,
    "product": lambda xp, a, b: a @ like(a.mT, b) / a.shape[-1],
    "update": lambda xp, a, b: a - like(a, b) @ (adjoint(a) @ a) / a.shape[-1] ** 3,
    "two products": lambda xp, a, b: (adjoint(a) @ like(a, b) - a.mT @ a.conj()) / a.shape[-2],
    "quotient": lambda xp, a, b: a / (2 + abs(like(a, b)) ** 2),
    "squash": lambda xp, a, b: xp.tanh(a.real) + xp.exp(-(abs(a) ** 2)) * a,
    "adjoint": lambda xp, a, b: -adjoint(a),
    "slice": lambda xp, a, b: a[..., ::2, a.shape[-1] // 2 :],
    "join": lambda xp, a, b: xp.concat([a, a[..., :2] * a[..., :1]], axis=-1),
    "centre": lambda xp, a, b: a - a.mean(-2)[..., None, :],
    "choose": lambda xp, a, b: xp.where(a.real > 0.123, a, like(a, b)),
    "solve": lambda xp, a, b: ms.solve(gram(xp, a), like(a.mT, b)),
    "definite": lambda xp, a, b: ms.solve(gram(xp, a), like(a.mT, b), positive_definite=True),
    "whiten": lambda xp, a, b: ms.solve_triangular(
        ms.cholesky(gram(xp, a)), like(a.mT, b), upper=False
    ),
    "inverse": lambda xp, a, b: a @ ms.inv(gram(xp, a)),
    "logdet": lambda xp, a, b: a / ms.slogdet(gram(xp, a)).logabsdet[..., None, None],
    "spectrum": lambda xp, a, b: a / ms.eigvalsh(gram(xp, a))[..., None, :],
    "polar": lambda xp, a, b: ms.polar(gram(xp, a) + 0.1 * xp.tanh(like(a.mT @ a, b).real)).U,
    "least squares": lambda xp, a, b: ms.lstsq(gram(xp, a), like(a.mT, b)).solution,
}
picks = st.integers(0, 99)
recipes = st.lists(st.tuples(st.sampled_from(list(LINKS)), picks, picks), min_size=2, max_size=7)
extents = st.integers(1, 9)
shapes = st.lists(
    st.tuples(st.sampled_from([(), (7,), (3, 1)]), extents, extents), min_size=1, max_size=3
)


def check_chain(device, recipe, shapes, dtype, data_seed):
    torch, rng = device.torch, np.random.default_rng(data_seed)

    def chain(*values):
        values = list(values)
        xp = torch if isinstance(values[0], torch.Tensor) else values[0].__array_namespace__()
        for name, first, second in recipe:
            a, b = values[-1 - first % 2 % len(values)], values[second % len(values)]
            values.append(LINKS[name](xp, a, b))
        return values[-1], values[-2]

    arrays = [gaussian(rng, (*batch, rows, columns), dtype) / 2 for batch, rows, columns in shapes]
    point = [device.put(x.astype(dtype)).requires_grad_() for x in arrays]
    outcomes = []
    for function in (ms.fuse(chain), chain):
        results = function(*point)
        loss = sum((x.real * (1 + x.real / 8)).sum() for x in results)
        gradients = torch.autograd.grad(loss, point, materialize_grads=True)
        # Adding 1 gives a scale to a result that is all cancellation.
        outcomes.append(device.get(tuple(1 + x for x in (*results, *gradients))))
    assert_agree(*outcomes, 3000)


def check_chains(device, count, first_seed):
    @seed(first_seed)
    @settings(
        database=None,
        deadline=None,
        max_examples=count,
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(recipes, shapes, st.sampled_from(DTYPES), picks)
    def check(recipe, shapes, dtype, data_seed):
        check_chain(device, recipe, shapes, dtype, data_seed)

    check()


@pytest.mark.usefixtures("torch")
def test_random_chains():
    check_chains(TorchDevice("cpu"), 150, 0)


@pytest.mark.cuda
@pytest.mark.parametrize("part", range(8))
def test_random_chains_on_the_gpu(gpu, part):
    """Each chain takes seconds to compile, so several workers share them."""
    check_chains(gpu, 3, part)
