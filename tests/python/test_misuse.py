"""A wrong call names the function, the argument, what came and what was wanted."""

import contextlib
import re

import numpy as np
import pytest

import matstack as ms
from matstack._specs import SPECS
from operations import FUNCTIONS
from operations.operation import select
from support import layouts


@contextlib.contextmanager
def refused(error, *words):
    with pytest.raises(error) as caught:
        yield
    # NumPy's LinAlgError is a ValueError too.
    assert not isinstance(caught.value, ms.LinAlgError)
    for word in words:
        assert re.search(rf"(?<![a-z\d])({word})(?![a-z\d])", str(caught.value), re.IGNORECASE)


def first_argument(op):
    return SPECS[op.function].inputs[0]


def last_argument(op):
    return "v" if op.function == "cholesky_update" else "b"


@pytest.mark.parametrize("op", [op for op in FUNCTIONS if not op.rectangular], ids=str)
def test_a_matrix_that_is_not_square(device, rng, op):
    a, *others = op.operands(rng, np.float64, (), 7)
    with refused(ValueError, op.function, first_argument(op), "7", "5", "square"):
        device.call(op, a[:, :5], *others)


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_too_few_axes(device, rng, op):
    a, *others = op.operands(rng, np.float64, (), 7)
    for wrong in [np.array(1.0)] + [a[0]] * (op.function != "matmul"):
        with refused(ValueError, op.function, first_argument(op)):
            device.call(op, wrong, *others)


BINARY = [op for op in FUNCTIONS if len(op.operands(np.random.default_rng(0), "f", (), 1)) > 1]


@pytest.mark.parametrize("op", BINARY, ids=str)
def test_sizes_that_do_not_match(device, rng, op):
    *others, b = op.operands(rng, np.float64, (), 7)
    for wrong in (b[:5], b[:5, 0]):
        with refused(ValueError, op.function, last_argument(op), "5", "7"):
            device.call(op, *others, wrong)
    with refused(ValueError, op.function, last_argument(op)):
        device.call(op, *others, b[:1])


@pytest.mark.parametrize("op", BINARY, ids=str)
def test_batches_that_do_not_broadcast(device, rng, op):
    with refused(ValueError, op.function, last_argument(op), "11", "13"):
        device.call(op, *op.operands(rng, np.float64, (11,), 2, second_batch=(13,)))


def test_a_stack_of_vectors_is_not_guessed(device):
    with refused(ValueError, "solve", "b"):
        device.call(ms.solve, np.ones((5, 1, 1)) * np.eye(3), np.ones((5, 3)))


def test_wrong_pivots(device):
    with refused(ValueError, "lu_solve", "pivots", "5", "7"):
        device.call(ms.lu_solve, np.eye(7), np.zeros(5, np.int32), np.ones(7))
    with refused(TypeError, "lu_solve", "pivots", "float64"):
        device.call(ms.lu_solve, np.eye(7), np.zeros(7), np.ones(7))


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_elements_that_are_not_numbers(rng, op):
    a, *others = op.operands(rng, np.float64, (), 2)
    for wrong in (a.astype(str), np.full((2, 2), None), np.zeros((2, 2), "datetime64[s]"), None):
        with refused(TypeError, op.function, first_argument(op)):
            op(wrong, *others)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant == 52, reason="long double is double here")
def test_long_double_is_not_silently_narrowed():
    with refused(TypeError, "inv", "a", np.dtype(np.longdouble).name + "|longdouble"):
        ms.inv(np.eye(2, dtype=np.longdouble))


def test_a_mask_is_not_silently_dropped():
    with refused(TypeError, "solve", "b", r"mask\w*"):
        ms.solve(np.eye(2), np.ma.masked_array([1.0, 2.0], [True, False]))


def test_more_axes_than_the_library_holds():
    with pytest.raises(ValueError, match="32"):
        ms.inv(np.ones((1,) * 40))


@pytest.mark.parametrize("op", [op for op in FUNCTIONS if op.takes_out], ids=str)
def test_a_wrong_out(device, rng, op):
    operands = op.operands(rng, np.float64, (7,), 3)
    like = device.call(op, *operands)
    with refused(ValueError, op.function, "out", "5", "7"):
        device.call(op, *operands, out=like[:5])
    with refused(ValueError, op.function, "out"):
        device.call(op, *select(operands, slice(1)), out=like)
    with refused(TypeError, op.function, "out", "float32", like.dtype.name):
        device.call(op, *operands, out=np.zeros(like.shape, np.float32))


def test_an_out_whose_elements_share_memory(device):
    out = np.lib.stride_tricks.as_strided(np.zeros(4), (3, 2, 2), (0, 16, 8))
    with refused(ValueError, "inv", "out"):
        device.call(ms.inv, np.ones((3, 1, 1)) * np.eye(2), out=out)


def test_an_out_that_cannot_be_written():
    out = layouts.read_only(np.zeros((2, 2)))
    with refused(ValueError, "inv", "out"):
        ms.inv(np.eye(2), out=out)
    assert not out.any()
    with refused(TypeError, "inv", "out"):
        ms.inv(np.eye(2), out=[[0.0, 0.0], [0.0, 0.0]])


def test_with_status_takes_no_check():
    with refused(TypeError, "with_status.inv", "check"):
        ms.with_status.inv(np.eye(2), check=False)


def test_an_exponent_s_gradient_is_not_silently_dropped(torch):
    with refused(TypeError, "fractional_matrix_power", "p", "gradient"):
        ms.fractional_matrix_power(torch.eye(2), torch.tensor(0.5, requires_grad=True))


def test_options_are_keyword_only():
    with pytest.raises(TypeError):
        ms.svd(np.eye(2), False)
    with pytest.raises(TypeError):
        ms.solve(np.eye(2), np.eye(2), False)


@pytest.mark.cuda
def test_data_never_moves_between_devices(gpu):
    host = np.eye(2)
    there = gpu.put(host)
    with refused(ValueError, "solve", "b", "cpu", "cuda"):
        ms.solve(there, there.cpu())
    with refused(ValueError, "matmul", "cpu", "cuda"):
        ms.matmul(there.cpu(), there)
    with refused(ValueError, "inv", "out", "cpu", "cuda"):
        ms.inv(there, out=there.cpu())
    for operands in [(there, host), (host, there)]:
        with refused((TypeError, ValueError), "solve"):
            ms.solve(*operands)
