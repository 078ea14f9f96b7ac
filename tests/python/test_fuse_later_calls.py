"""A later call takes a shortcut, which must give what the first call would."""

import numpy as np
import pytest

import matstack as ms
from support import chains
from support.chains import assert_agree
from support.checks import assert_same_bits
from support.matrices import gaussian

F8 = np.dtype("f8")
# One pass serves the first order, and single calls the second.
ORDERS = pytest.mark.parametrize("n", [4, 70])


@ORDERS
def test_it_has_the_same_bits(device, rng, n):
    fused, arguments = ms.fuse(chains.kalman), chains.tracks(rng, 19, F8, n)
    first, *later = (device.call(fused, *arguments) for _ in range(4))
    assert_agree(first, chains.kalman(*arguments), ulps=3000)
    for each in later:
        assert_same_bits(each, first)


@pytest.mark.parametrize(("n", "count"), [(4, 9), (4, 5000), (70, 9)])
def test_a_failure_still_names_its_line_and_member(device, n, count):
    fused, a = ms.fuse(lambda a: 2 * ms.inv(a)), np.tile(np.eye(n), (count, 1, 1))
    for _ in range(3):
        device.call(fused, a)
    a[7] = 0
    with pytest.raises(ms.LinAlgError, match=r"later_calls.py:\d+: inv: 1 of .*\(7,\)") as error:
        device.call(fused, a)
    assert np.flatnonzero(device.get(error.value.status)).tolist() == [7]
    assert np.isnan(device.call(fused, a, check=False)[7]).all()


@ORDERS
def test_other_arguments_get_their_own_trace(device, rng, n):
    def function(a, b, scale):
        return scale * (a @ b), ms.matmul(b, b)

    fused, (a, b) = ms.fuse(function), gaussian(rng, (2, 5, n, n), F8)
    narrow = b.astype("f4")
    cases = [(a, narrow, 2.0), (a, b, 2.0), (a, b[0], 2.0), (a, b, 2j), (a[:3], b[:3], 2.0)]
    for arguments in cases * 2:
        for _ in range(3):
            assert_agree(device.call(fused, *arguments), function(*arguments))


def test_arrays_of_another_library_get_their_own_kind_back(torch):
    fused, a = ms.fuse(lambda a: a @ a + a), np.ones((3, 2, 2))
    for x in [a] * 3 + [torch.tensor(a)] * 3 + [a]:
        assert type(fused(x)) is type(x)
    assert fused(torch.tensor(a, requires_grad=True)).requires_grad


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (a.mT, a @ a),
        lambda a: (a.copy()[..., :2], a @ a),
        lambda a: ((x := a @ a), x.mT),
        lambda a: (a @ a, 2 * np.zeros_like(a)),
    ],
)
def test_single_calls_share_no_memory(rng, function):
    fused, a = ms.fuse(function), gaussian(rng, (3, 70, 70), F8)
    for _ in range(3):
        first, second = results = fused(a)
        assert_agree(results, function(a))
        assert not np.shares_memory(first, second)
        assert not np.shares_memory(first, a)
        assert second.flags.writeable
