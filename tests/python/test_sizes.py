"""Every operation and type on both sides of each size at which the route or the kernel changes."""

import re

import numpy as np
import pytest

from operations import FUNCTIONS, OPERATIONS, with_dtypes
from operations.operation import select
from support.checks import assert_same_bits
from support.matrices import OUTER_DTYPES

pytestmark = pytest.mark.exhaustive

RECTANGULAR = [op for op in OPERATIONS if op.rectangular]
SOLVERS = [op for op in OPERATIONS if re.search("solve|lstsq|matmul-narrow", str(op))]


def once(*values):
    return pytest.param(*values, marks=pytest.mark.once)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 20, 21, 24, 25, 32])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(), ids=str)
def test_small_squares(device, rng, op, dtype, n):
    op.exercise(device, op.operands(rng, dtype, (35 if n <= 5 else 17 if n <= 9 else 5,), n))


@pytest.mark.parametrize(("count", "n"), [(2, 33), once(36, 33), once(3, 70)])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(), ids=str)
def test_large_squares(device, rng, op, dtype, count, n):
    op.exercise(device, op.operands(rng, dtype, (count,), n))


@pytest.mark.once
@pytest.mark.parametrize("n", [64, 65, 97, 128, 129])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_either_side_of_what_a_block_holds(device, rng, op, dtype, n):
    op.exercise(device, op.operands(rng, dtype, (2,), n))


# Of the CPU's routes: packs end at 48, 64 or 96, products and eig at 160, and the rest at 256.
CPU_THRESHOLDS = [(17, n) for n in (15, 47, 48, 63, 64)] + [(2, 16), (2, 71)]
LONGEST_IN_PACKS = [op for op in OPERATIONS if re.search("_solve|triangular|cholesky", str(op))]


@pytest.mark.parametrize(("count", "n"), CPU_THRESHOLDS)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_either_side_of_what_a_pack_holds(rng, op, dtype, count, n):
    distinct = op.operands(rng, dtype, (2,), n)
    index = np.arange(count) % 2
    result = op(*select(distinct, index))
    op.verify(select(result, slice(2)), distinct)
    assert_same_bits(result, select(result, index))


@pytest.mark.once
@pytest.mark.parametrize(
    ("op", "count", "shape"),
    [(op, 16, (n,)) for op in LONGEST_IN_PACKS for n in (95, 96)]
    + [(op, 8, (n,)) for op in OPERATIONS if re.match("matmul|eig$", str(op)) for n in (160, 161)]
    + [(op, 1, (n,)) for op in FUNCTIONS for n in (256, 257)]
    + [(op, 9, (rows, 12)) for op in RECTANGULAR if op in FUNCTIONS for rows in (768, 769)],
    ids=str,
)
def test_either_side_of_the_larger_cpu_thresholds(rng, op, count, shape):
    distinct = op.operands(rng, np.float32, (1,), *shape)
    op.verify(select(op(*select(distinct, [0] * count)), slice(-1, None)), distinct)


@pytest.mark.parametrize("n", [1, 4, 16, 32, 40, once(260)])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_a_single_matrix(device, rng, op, dtype, n):
    op.exercise(device, op.operands(rng, dtype, (), n))


TALL = [(2, 1), (3, 2), (8, 4), (9, 5), (17, 12), (32, 1), (32, 25), (33, 4), (65, 7), (128, 8)]


@pytest.mark.parametrize("wide", [False, True], ids=["tall", "wide"])
@pytest.mark.parametrize("shape", [*TALL, (129, 8), (33, 32), once((90, 40))], ids=str)
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(RECTANGULAR), ids=str)
def test_rectangles(device, rng, op, dtype, shape, wide):
    count = 17 if max(shape) <= 9 else 3
    op.exercise(device, op.operands(rng, dtype, (count,), *(shape[::-1] if wide else shape)))


@pytest.mark.parametrize("n", [3, 8, 20, 40])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(SOLVERS), ids=str)
def test_counts_of_right_hand_sides(device, rng, op, dtype, n):
    for count in (0, 1, 2, 5, 31, 32, 33, 70):
        op.exercise(device, op.operands(rng, dtype, (3,), n, right_hand_sides=count))


@pytest.mark.once
@pytest.mark.parametrize("n", [2, 33])
@pytest.mark.parametrize("op", [op for op in SOLVERS if op in FUNCTIONS], ids=str)
def test_more_right_hand_sides_than_16_bits_count(device, rng, op, n):
    op.exercise(device, op.operands(rng, np.float32, (), n, right_hand_sides=66_000))


@pytest.mark.parametrize("n", [3, 9])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_batches_around_each_simd_width(device, rng, op, dtype, n):
    operands = op.operands(rng, dtype, (65,), n)
    for count in (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65):
        op.exercise(device, select(operands, slice(-count, None)))


@pytest.mark.parametrize("n", [2, once(5)])
@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_more_matrices_than_16_bits_count(device, rng, op, n):
    distinct = op.operands(rng, np.float32, (97,), n)
    index = np.arange(66_001) % 97
    result = device.call(op, *select(distinct, index))
    op.verify(select(result, slice(97)), distinct)
    assert_same_bits(result, select(result, index))


@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_empty_stacks(device, rng, op, dtype):
    for batch, n in [((0,), 3), ((2, 0, 3), 40)]:
        op.exercise(device, op.operands(rng, dtype, batch, n))


@pytest.mark.parametrize(("op", "dtype"), with_dtypes(dtypes=OUTER_DTYPES), ids=str)
def test_empty_matrices(device, rng, op, dtype):
    for shape in [(0, 0), (0, 3), (3, 0), (40, 0)] if op.rectangular else [(0, 0)]:
        op.exercise(device, op.operands(rng, dtype, (2,), *shape))
