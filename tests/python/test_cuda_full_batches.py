"""The GPU chooses kernels and teams by the count of matrices. These batches fill the device."""

import numpy as np
import pytest

from operations import BY_NAME, IN_BLOCKS, with_dtypes
from operations.operation import select
from support.checks import assert_same_bits
from support.matrices import OUTER_DTYPES
from support.processes import run_python

pytestmark = [pytest.mark.cuda, pytest.mark.once]


def check_repeated(gpu, op, distinct, count=700):
    """Runs many copies of a few matrices, which must be right and the same wherever they stand."""
    kinds = len(distinct[0])
    index = gpu.torch.arange(count, device="cuda") % kinds
    result = op(*select(gpu.put(distinct), index))
    first = gpu.get(select(result, slice(kinds)))
    op.verify(first, distinct)
    last = slice(count - 5, None)
    assert_same_bits(gpu.get(select(result, last)), select(first, np.arange(count)[last] % kinds))


@pytest.mark.parametrize("n", [6, 8, 11, 16, 19, 23, 28, 32])
@pytest.mark.parametrize(("op", "dtype"), with_dtypes(), ids=str)
def test_small_squares(gpu, rng, op, dtype, n):
    check_repeated(gpu, op, op.operands(rng, dtype, (3,), n), count=9001)


def multiplies_in_cublas(op, n):
    """Its bits then depend on the length of a chunk."""
    return n > 128 and (op.function == "expm" or op.options.get("hermitian"))


@pytest.mark.parametrize(
    ("op", "dtype", "n"),
    [
        (op, dtype, n)
        for op, dtype in with_dtypes(IN_BLOCKS)
        for n in (33, 47, 62, 66, 126, 131)
        if not multiplies_in_cublas(op, n)
    ],
    ids=str,
)
def test_large_squares(gpu, rng, op, dtype, n):
    check_repeated(gpu, op, op.operands(rng, dtype, (2,), n))


@pytest.mark.parametrize(
    ("op", "kind"), [(op, kind) for op in IN_BLOCKS if not op.minor for kind in op.kinds], ids=str
)
def test_hard_matrices(gpu, rng, op, kind):
    for dtype, n in [(np.float32, 70), (np.float64, 61)]:
        check_repeated(gpu, op, op.operands(rng, dtype, (2,), n, kind=kind))


@pytest.mark.parametrize("n", [33, 40, 41, 48, 49, 56, 57, 64, 65])
def test_one_right_hand_side(gpu, rng, dtype, n):
    op = BY_NAME["solve"]
    check_repeated(gpu, op, op.operands(rng, dtype, (2,), n, right_hand_sides=1))


@pytest.mark.parametrize("shape", [(200, 9), (70, 35), (20, 150)], ids=str)
@pytest.mark.parametrize(
    ("op", "dtype"), with_dtypes([op for op in IN_BLOCKS if op.rectangular]), ids=str
)
def test_rectangles(gpu, rng, op, dtype, shape):
    check_repeated(gpu, op, op.operands(rng, dtype, (2,), *shape))


@pytest.mark.parametrize("n", [257, 512])
@pytest.mark.parametrize("name", ["solve", "inv", "lu_factor", "cholesky", "qr"])
@pytest.mark.parametrize("dtype", OUTER_DTYPES, ids=str)
def test_the_largest_sizes(gpu, rng, dtype, name, n):
    op = BY_NAME[name]
    check_repeated(gpu, op, op.operands(rng, dtype, (1,), n), count=30)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_the_panels_of_larger_matrices_on_hard_input(dtype):
    code = f"""
        from operations import IN_BLOCKS
        from support.devices import TorchDevice
        from support.stacks import check_every_kind

        rng = np.random.default_rng(0)
        for op in IN_BLOCKS:
            check_every_kind(TorchDevice("cuda"), op, rng, np.dtype("{dtype}"), 45)
        """
    run_python(code, MATSTACK_CUDA_ONLY_PANELS="1")


def test_an_iteration_that_outgrows_its_log_of_rotations():
    code = """
        from operations import BY_NAME
        from support.devices import TorchDevice
        from support.matrices import DTYPES

        rng = np.random.default_rng(0)
        for op, shape in [("eigh", (41, 41)), ("svd", (40, 40)), ("svd", (70, 35))]:
            for dtype in DTYPES:
                operands = BY_NAME[op].operands(rng, dtype, (5,), *shape)
                BY_NAME[op].exercise(TorchDevice("cuda"), operands)
        """
    run_python(code, MATSTACK_CUDA_SHORT_LOGS="1")
