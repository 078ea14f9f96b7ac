"""On the library's own kernels, a matrix gets the same bits wherever and however it is run."""

import numpy as np
import pytest

import matstack as ms
from operations import with_dtypes
from operations.operation import select
from support.checks import assert_same_bits
from support.devices import NumpyDevice
from support.matrices import OUTER_DTYPES, gaussian


@pytest.mark.parametrize(
    ("op", "dtype", "shape"),
    [
        (op, dtype, shape)
        for op, dtype in with_dtypes()
        for shape in [(3, 3), (6, 6), (13, 13), (27, 27)] + [(40, 5)] * op.rectangular
    ],
    ids=str,
)
def test_position_and_neighbours_do_not_matter(device, rng, op, dtype, shape):
    check_neighbours(device, rng, op, dtype, shape, 67 if shape[0] < 20 else 35)


@pytest.mark.parametrize(("count", "n"), [(19, 37), (19, 66)])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_neighbours_do_not_matter_to_larger_matrices_on_the_cpu(rng, op, dtype, count, n):
    check_neighbours(NumpyDevice(), rng, op, dtype, (n, n), count)


def check_neighbours(device, rng, op, dtype, shape, count):
    operands = op.operands(rng, dtype, (count,), *shape)
    first = device.call(op, *operands)

    # The new neighbours need rescaling, converge at once or late, or fail.
    order = rng.permutation(count)
    shuffled = select(operands, order)
    a, info = shuffled[0], np.finfo(dtype)
    a[1::12] *= info.max / 64
    a[3::12] *= info.tiny
    a[5::12] = 0
    a[7::12] = np.eye(*shape)
    a[9::12] = np.nan
    a[11::12, :, 0] = np.inf
    second = device.call(op.unchecked, *shuffled)
    assert_same_bits(select(second, slice(None, None, 2)), select(first, order[::2]))


@pytest.mark.usefixtures("restore_threads")
@pytest.mark.parametrize(("count", "n"), [(9001, 3), (301, 14), (20, 65)])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_the_thread_count_does_not_matter(rng, op, dtype, count, n):
    operands = select(op.operands(rng, dtype, (min(count, 53),), n), np.arange(count) % 53)
    ms.set_num_threads(1)
    alone = op(*operands)
    ms.set_num_threads(3)
    assert_same_bits(op(*operands), alone)


@pytest.mark.parametrize("dtype", OUTER_DTYPES, ids=str)
@pytest.mark.parametrize(("name", "count", "sides"), [("matrix_power", 90, 0), ("lstsq", 70, 700)])
def test_the_pieces_of_a_long_call_round_alike(rng, dtype, name, count, sides):
    """These work through their output in shrinking pieces, and the count can choose a route."""
    a = np.eye(32, dtype=dtype) + gaussian(rng, (32, 32), dtype) / 20
    if name == "matrix_power":
        result = ms.matrix_power(np.tile(a, (count, 1, 1)), -3)
    else:
        b = np.tile(gaussian(rng, (32, sides), dtype), (count, 1, 1))
        result = ms.lstsq(a, b, full_rank=True).solution
    assert_same_bits(result, np.tile(result[0], (count, 1, 1)))
