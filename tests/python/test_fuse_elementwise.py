"""Elementwise functions, reductions and indices within fused functions, against NumPy's."""

import numpy as np
import pytest

import matstack as ms
from support.chains import assert_agree, assert_fuses
from support.devices import NumpyDevice
from support.matrices import DTYPES, gaussian

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = """abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf isnan
log log10 log1p log2 negative positive reciprocal round sign signbit sin sinh sqrt square tan tanh
trunc"""
BINARY = """add atan2 copysign divide equal greater greater_equal hypot less less_equal logaddexp
maximum minimum multiply nextafter not_equal pow remainder subtract"""
COMPLEX = """abs conj cos cosh exp expm1 imag log log10 log1p log2 real reciprocal sign sin sinh
sqrt square tan tanh"""


def real_numbers(rng, dtype):
    info, count = np.finfo(dtype), 3000
    special = [0, 0.5, 1, 1.5, 2.5, info.tiny, info.smallest_subnormal, info.max, np.inf, np.nan]
    magnitudes = [
        special,
        2 ** rng.uniform(info.minexp - info.nmant, info.maxexp, count),
        2 ** rng.uniform(-30, 22, count),
        rng.uniform(0, 4, count),
        rng.uniform(0, 1.1 * np.log(info.max), count),
        1 + rng.standard_normal(count) * 2 ** rng.uniform(-30, -2, count),
        np.arange(count) * np.pi / 2,
    ]
    x = np.concatenate(magnitudes).astype(dtype)
    return np.concatenate([x, -x]), np.array([*special, *np.negative(special)], dtype)


def assert_within_ulps(name, found, expected, ulps):
    __tracebackhide__ = True
    if found.dtype == bool:
        np.testing.assert_array_equal(found, expected, name)
        return
    info = np.finfo(found.dtype)
    np.testing.assert_allclose(
        found,
        expected.astype(found.dtype),
        ulps * info.eps,
        ulps * info.smallest_subnormal,
        err_msg=name,
    )


def all_of(names, device, *arguments):
    def function(*values):
        xp = values[0].__array_namespace__()
        return tuple(getattr(xp, name)(*values) for name in names.split())

    return zip(names.split(), device.call(ms.fuse(function, ranks=0), *arguments), strict=True)


@pytest.mark.parametrize("dtype", DTYPES[:2], ids=str)
def test_functions_of_one_real_over_the_whole_range(device, rng, dtype):
    x, _ = real_numbers(rng, dtype)
    for name, found in all_of(UNARY, device, x):
        assert_within_ulps(name, found, getattr(np, name)(x.astype(np.longdouble)), 4)
        if found.dtype != bool and name != "sign":
            zeros = (found == 0) & (x == 0)
            assert np.all(np.signbit(found) == np.signbit(getattr(np, name)(x)), where=zeros), name


@pytest.mark.parametrize("dtype", DTYPES[:2], ids=str)
def test_functions_of_two_reals_over_the_whole_range(device, rng, dtype):
    x, special = real_numbers(rng, dtype)
    pairs = np.meshgrid(special, special)
    x, y = np.append(x, pairs[0]), np.append(rng.permutation(x), pairs[1])
    for name, found in all_of(BINARY, device, x, y):
        wide = dtype if name == "nextafter" else np.longdouble
        expected = getattr(np, name)(x.astype(wide), y.astype(wide))
        if name == "logaddexp":
            # Where the result is near 0, its two terms cancel in any method.
            found, expected = (np.where(abs(expected) < 0.5, 0, each) for each in (found, expected))
        assert_within_ulps(name, found, expected, 4)


@pytest.mark.parametrize("dtype", DTYPES[2:], ids=str)
def test_functions_of_a_complex_number(device, rng, dtype):
    z = (gaussian(rng, (5000,), dtype) * 2 ** rng.uniform(-20, 4, 5000)).astype(dtype)
    z[:3] = -4 + 1e-20j, 2j, 0.25
    for name, found in all_of(COMPLEX, device, z):
        wide = z.astype(np.clongdouble)
        expected = 2 * np.atanh(wide / (2 + wide)) if name == "log1p" else getattr(np, name)(wide)
        # The logarithm of a number near 1 cannot have the digits that the number lacks.
        floor = 1 if name in ("log", "log2", "log10") else 0
        assert np.all(abs(found - expected) <= 8 * np.finfo(dtype).eps * (abs(expected) + floor)), (
            name
        )


@pytest.mark.parametrize("dtype", DTYPES[2:], ids=str)
def test_complex_results_that_fit_are_not_lost_on_the_way(device, rng, dtype):
    info = np.finfo(dtype)
    scales = np.repeat([info.max / 3, info.tiny * 8, 1], 50)
    z, w = ((np.exp(7j * rng.random(150)) * scales).astype(dtype) for _ in range(2))

    def function(z, w):
        return z / w, abs(z), np.sqrt(z), np.log(z) + 10

    found = device.call(ms.fuse(function, ranks=0), z, w)
    wide = function(z.astype(np.clongdouble), w.astype(np.clongdouble))
    for got, expected in zip(found, wide, strict=True):
        assert np.all(abs(got - expected) <= 8 * info.eps * abs(expected))


def moves_and_sums(a, b):
    xp = a.__array_namespace__()
    return (
        *(a[..., 1, :], a[:, ::-1, 1:4:2], a[..., [2, 0], :], a[..., np.array([0, 1]), [3, 3]]),
        *(a[..., -1, 0, None], a[..., np.array([True, False, True]), :], a.reshape(-1, 2, 6)),
        *(xp.concat([a, a[..., :1] * 2], axis=-1), xp.stack([a[..., 0], a[..., 3]], axis=-2)),
        *(
            xp.tril(a, k=1),
            np.triu(a),
            a.diagonal(1, -2, -1),
            np.linalg.trace(a),
            xp.flip(a, axis=-1),
        ),
        *(a.sum(-1), a.sum((-2, -1), keepdims=True), a.mean(axis=1), xp.prod(a, axis=-1)),
        *(
            np.max(a.real, -2),
            np.min(a.imag, axis=(-1, -2)),
            xp.cumsum(a, axis=-1),
            abs(a).argmax(-1),
        ),
        *(
            xp.where(a.real > b.real, a, 0.5),
            (a.real > 0).any(-1),
            np.clip(a.real, -0.5, b.real**2),
        ),
        *(a @ b.mT + xp.eye(3, dtype=a.dtype), (a[..., :, None] * a[..., None, :]).sum(-3)),
        *(xp.zeros_like(a) + 1j, a**3, a**-1, (a.real > 0) * 2.5 * a, a.real // 0.3, a @ b[0]),
    )


@pytest.mark.parametrize("dtype", [DTYPES[0], DTYPES[3]], ids=str)
def test_indices_joins_and_reductions(device, rng, dtype):
    a, b = gaussian(rng, (21, 3, 4), dtype), gaussian(rng, (3, 4), dtype)
    if device.is_cuda:
        # PyTorch's rules give a truth value times a number in single precision.
        assert_fuses(device, lambda a, b: moves_and_sums(a, b)[:-3], a, b)
    else:
        assert_fuses(device, moves_and_sums, a, b)


def test_zero_times_nan_is_not_folded_away():
    a = np.array([[[np.nan, 1], [np.inf, 2]]])
    assert_fuses(NumpyDevice(), lambda a: (0 * a, a - a, np.zeros((2, 2)) @ a, a.max(-1)), a)


def test_pytorchs_spellings(torch, torch_device, rng):
    def function(a, b):
        return (
            torch.exp(a).sum(dim=-1, keepdim=True) + torch.eye(3, dtype=a.dtype, device=a.device),
            torch.cat([a, a.transpose(-1, -2)], dim=-1).clamp(min=0.1).sqrt(),
            torch.where(a > b, a.mH, -b) @ torch.diag_embed(a.max(-1).values),
            torch.stack([a.abs().amax((-2, -1)), torch.atan2(a, b)[:, 0, 0]], -1).unsqueeze(-1),
            torch.ones(3, device=a.device) - torch.sigmoid(a).tril(diagonal=-1) * (a > 0),
        )

    arguments = torch_device.put((gaussian(rng, (9, 3, 3), "f4"), gaussian(rng, (3, 3), "f4")))
    assert_agree(*torch_device.get((ms.fuse(function)(*arguments), function(*arguments))))
