"""Memory beyond a call's inputs and outputs does not grow with the batch."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, OPERATIONS
from operations.operation import select

LEAST_SQUARES = [op for op in OPERATIONS if op.function == "lstsq"]


def extra_gpu_bytes(torch, op, tensors):
    torch.cuda.reset_peak_memory_stats()
    result = op.with_status(*tensors) if op.can_fail else op(*tensors)
    extra = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    del result  # It had to count as allocated until now.
    return extra


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("count", "n", "allowance"), [(300_000, 4, 2**20), (3000, 32, 2**20), (30_000, 64, 2**30)]
)
@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_gpu_workspace(torch, gpu, rng, op, count, n, allowance):
    if op.options.get("hermitian") or op.options.get("ord") == "nuc":
        # These keep the values of some of the matrices between their two steps.
        allowance += 32 * 2**20
    index = torch.zeros(count, dtype=torch.int64, device="cuda")
    tensors = select(gpu.put(op.operands(rng, np.float64, (1,), n)), index)
    assert extra_gpu_bytes(torch, op, tensors) < allowance


@pytest.mark.cuda
@pytest.mark.parametrize("name", ["solve", "lstsq", "cholesky_solve"])
def test_gpu_workspace_with_one_matrix_for_many_sides(torch, gpu, rng, name):
    op = BY_NAME[name]
    operands = op.operands(rng, np.complex128, (), 32, second_batch=(9000,))
    assert extra_gpu_bytes(torch, op, gpu.put(operands)) < 2**20


@pytest.mark.parametrize("batch", [(5000,), (2, 3, 700)], ids=str)
@pytest.mark.parametrize("exponent", [-3, -2, 5])
def test_powers_that_borrow_their_own_output(device, rng, batch, exponent):
    a = np.eye(6) + rng.standard_normal((*batch, 6, 6)) / 20
    a.reshape(-1, 6, 6)[::997] = 0
    power, status = device.call(ms.with_status.matrix_power, a, exponent)
    failed = ~a.any(axis=(-2, -1)) & (exponent < 0)
    np.testing.assert_array_equal(status, failed)
    assert np.isnan(power[failed]).all()
    expected = np.linalg.matrix_power(a[~failed], exponent)
    np.testing.assert_allclose(power[~failed], expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(7, 4), (4, 7)], ids=str)
@pytest.mark.parametrize(
    ("batch", "second_batch", "sides"), [((), (), 40_000), ((3,), (4000, 3), 3)], ids=str
)
@pytest.mark.parametrize("op", LEAST_SQUARES, ids=str)
def test_solutions_that_borrow_their_own_output(device, rng, op, batch, second_batch, sides, shape):
    operands = op.operands(
        rng, np.float64, batch, *shape, second_batch=second_batch, right_hand_sides=sides
    )
    op.exercise(device, operands)
