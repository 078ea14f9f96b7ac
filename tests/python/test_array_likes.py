"""What NumPy would convert is converted."""

import array
import collections

import numpy as np
import pytest

import matstack as ms

pytestmark = pytest.mark.once

A = np.array([[2.0, 1], [0, 4]])


class Convertible:
    def __array__(self, dtype=None, copy=None):
        return A


@pytest.mark.parametrize(
    "make",
    [
        memoryview,
        lambda a: Convertible(),
        lambda a: collections.deque(a.tolist()),
        lambda a: [array.array("d", row) for row in a],
        lambda a: pytest.importorskip("pandas").DataFrame(a),
    ],
    ids=["buffer", "method", "sequence", "rows", "pandas"],
)
def test_an_array_like_gives_an_ndarray(make):
    x = ms.solve(make(A), range(2))
    assert type(x) is np.ndarray
    assert x.tolist() == [-0.125, 0.25]


@pytest.mark.parametrize("wrong", ["hello", None, {1: 2}, {1.0}])
def test_what_is_no_array_is_named(wrong):
    with pytest.raises(TypeError, match=f"inv: a: expected an array.*{type(wrong).__name__}"):
        ms.inv(wrong)


def test_masks_within_a_list_are_not_dropped():
    rows = list(np.ma.masked_equal(A, 0))
    for value in (rows, [rows, rows], (A[0], rows[1])):
        with pytest.raises(TypeError, match=r"inv: a: .*mask"):
            ms.inv(value)
