import numpy as np
import pytest

import matstack as ms
from operations.svd import judge_polar
from support.checks import assert_at_most, tolerance
from support.matrices import rep

TURN = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]])


@pytest.mark.parametrize("rotation", [False, True])
def test_a_turned_stretch_is_taken_apart(device, rotation):
    stretch = np.array([[2.0, 1, 0], [1, 3, 1], [0, 1, 4]])
    u, p = device.call(ms.polar, TURN @ stretch, rotation=rotation)
    assert_at_most(abs(u - TURN), tolerance(u), "u's error")
    assert_at_most(abs(p - stretch), 5 * tolerance(p), "p's error")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_nearest_rotation_flips_the_weakest_direction(device, dtype):
    a = rep(TURN @ np.diag([3, 1, -2]), 5).astype(dtype)
    for rotation, signs in [(False, [1, 1, -1]), (True, [1, -1, -1])]:
        u, _ = device.call(ms.polar, a, rotation=rotation)
        assert_at_most(abs(u - TURN * signs), tolerance(a), "the error")


@pytest.mark.parametrize("n", [1, 2, 3, 9, 41])
def test_a_reflection_has_a_nearest_rotation_though_not_a_unique_one(device, n):
    mirrors = [np.diag([-1.0] + [1] * (n - 1)), np.eye(n) - 2 / n, -np.eye(n), np.eye(n)[::-1]]
    a = np.stack(mirrors)
    judge_polar(device.call(ms.polar, a, rotation=True), a, rotation=True)


def test_a_rotation_needs_square_real_input(device):
    with pytest.raises(ValueError, match=r"polar.*square"):
        device.call(ms.polar, np.ones((3, 2)), rotation=True)
    with pytest.raises(TypeError, match=r"polar.*complex128"):
        device.call(ms.polar, np.eye(2, dtype=complex), rotation=True)
