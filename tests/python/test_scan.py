"""ms.scan, against a loop in Python."""

import numpy as np
import pytest

import matstack as ms
from support import chains
from support.chains import assert_agree, kalman_round, looped
from support.checks import assert_same_bits
from support.matrices import gaussian

F8 = np.dtype("f8")


def scan_on(device, step, *arguments, scan=ms.scan):
    return device.get(scan(step, *device.put(arguments)))


@pytest.mark.parametrize(("dtype", "n"), [("f4", 6), ("c16", 2), ("f8", 12), ("f8", 70)])
def test_a_scan_is_the_loop(device, rng, dtype, n):
    arguments = chains.journeys(rng, 3 if n > 32 else 43, np.dtype(dtype), n)
    assert_agree(scan_on(device, kalman_round, *arguments), looped(kalman_round, *arguments), 3000)


def test_a_carry_takes_the_batch_and_the_type_that_it_comes_to_have(rng):
    (x, p), z, *model = chains.journeys(rng, 9, F8)
    arguments = ((x[0].astype("f4"), p[0]), z * 1j, *model)
    (_, covariance), _ = found = ms.scan(kalman_round, *arguments)
    assert covariance.shape == (4, 4)
    assert_agree(found, looped(kalman_round, *arguments))


def test_carries_may_change_places_and_items_may_be_tuples(device, rng):
    @ms.fuse(ranks=(1, (1, 0), 0))
    def step(pair, item, rate):
        (first, second), (push, weight) = pair, item
        return (second, first * rate + push * weight), (first, second.sum(-1))

    start, pushes, weights = (
        gaussian(rng, (2, 11, 3), F8),
        gaussian(rng, (6, 11, 3), F8),
        rng.random(6),
    )
    pair, outputs = tuple(start), []
    for item in zip(pushes, weights, strict=True):
        pair, output = step.__wrapped__(pair, item, 0.5)
        outputs.append(output)
    found = ms.scan(step, *device.put((tuple(start), (pushes, weights))), 0.5)
    assert_agree(device.get(found), (pair, tuple(map(np.stack, zip(*outputs, strict=True)))))


def test_a_number_can_start_a_carry_and_there_may_be_no_output():
    total, nothing = ms.scan(lambda total, x: (total + x, None), 0, np.arange(5.0))
    assert (total, nothing) == (10, None)


@pytest.mark.parametrize("n", [4, 70])
def test_no_rounds_leave_the_carry(rng, n):
    arguments = chains.journeys(rng, 3, F8, n, rounds=0)
    carry, outputs = ms.scan(kalman_round, *arguments)
    assert_same_bits(carry, arguments[0])
    assert outputs.shape == (0, 3, n)


@pytest.mark.parametrize("n", [2, 70])
def test_a_failure_in_any_round_blanks_all_of_that_member(device, n):
    def step(x, a):
        x = ms.solve(a, x)
        return x, x

    x, a = np.ones((9, n, 1)), np.tile(np.eye(n), (4, 9, 1, 1))
    a[2, 5, 1, 1] = a[3, 5, 0, 0] = 0
    (last, each), status = scan_on(device, step, x, a, scan=ms.with_status.scan)
    assert status.tolist() == [0, 0, 0, 0, 0, 2, 0, 0, 0]
    x[5] = np.nan
    assert_agree((last, each), (x, np.stack([x] * 4)))
    with pytest.raises(
        ms.LinAlgError, match=rf"test_scan.py:{step.__code__.co_firstlineno + 1}: solve"
    ):
        scan_on(device, step, x, a)


def test_misuse():
    a = np.ones((3, 5, 2, 2))
    with pytest.raises(TypeError, match=r"must return \(carry, output\)"):
        ms.scan(lambda c, x: c + x, a[0], a)
    with pytest.raises(TypeError, match="nested like"):
        ms.scan(lambda c, x: ((c, c), x), a[0], a)
    with pytest.raises(
        ValueError, match=r"carry went from shape \(batch, 2, 2\) to \(batch, 2, 1\)"
    ):
        ms.scan(lambda c, x: (c[..., :1], x), a[0], a)
    with pytest.raises(ValueError, match="one first axis for all"):
        ms.scan(lambda c, x: (c, x), a[0], (a, a[:2]))
    with pytest.raises(ValueError, match="holds no array"):
        ms.scan(lambda c, x: (c, x), a[0], None)
