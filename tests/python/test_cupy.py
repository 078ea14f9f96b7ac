"""CuPy arrays, and other libraries' GPU arrays, which are read through CuPy."""

import functools
import sys

import numpy as np
import pytest

import matstack as ms
from operations import FUNCTIONS, OPERATIONS
from support.devices import Device

pytestmark = pytest.mark.cuda

SPIN = """
extern "C" __global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
}
"""


class CupyDevice(Device):
    def __init__(self, cupy):
        self.cupy = cupy

    def _put(self, value):
        return self.cupy.asarray(value) if isinstance(value, np.ndarray) else value

    def _get(self, value):
        assert type(value) is self.cupy.ndarray
        return value.get()


@pytest.fixture(scope="module")
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def gpu(cupy):
    return CupyDevice(cupy)


@pytest.fixture(scope="module")
def delay(cupy):
    """Keeps the current stream busy for some milliseconds."""
    kernel = cupy.RawKernel(SPIN, "spin")
    return lambda: kernel((1,), (1,), (np.int64(20_000_000),))


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_arrays_give_arrays(gpu, rng, op, dtype):
    for batch in [(), (0,), (2, 3)]:
        op.exercise(gpu, op.operands(rng, dtype, batch, 3))


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_negative_and_zero_strides(cupy, gpu, rng, op):
    operands = op.operands(rng, np.complex64, (5,), 4)
    views = [cupy.flip(gpu.put(np.flip(x).copy())) for x in operands]
    repeated = [cupy.broadcast_to(x, (2, *x.shape)) for x in views]
    op.verify(gpu.get(op(*repeated)), [np.broadcast_to(x, (2, *x.shape)) for x in operands])


@pytest.mark.parametrize(("count", "n"), [(9, 4), (2, 200)])
@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_work_is_queued_on_the_current_stream(cupy, gpu, delay, rng, op, count, n):
    stale, fresh = (op.operands(rng, np.float32, (count,), n) for _ in range(2))
    arrays, values = gpu.put(stale), gpu.put(fresh)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        op(*arrays)  # Loading a kernel waits for the device, and would hide a wrong stream.
        delay()
        for array, value in zip(arrays, values, strict=True):
            array[...] = value
        result = gpu.get(op.unchecked(*arrays))
    op.verify(result, fresh)


def test_memory_comes_from_the_current_allocator_and_input_is_not_copied(cupy):
    a = cupy.broadcast_to(cupy.eye(4), (1 << 16, 4, 4)).copy()
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        inverse = ms.inv(a.swapaxes(1, 2), check=False)
    assert pool.used_bytes() == inverse.nbytes
    assert pool.total_bytes() < 1.5 * inverse.nbytes


def test_promotion_lists_and_wide_pivots(gpu):
    a = np.array([[0, 2], [4, 0]])
    x = gpu.call(ms.solve, a, [2j, 4])
    assert (x.dtype, x.tolist()) == (np.complex128, [1, 1j])
    assert gpu.call(ms.inv, a.astype(np.float16)).dtype == np.float32
    lu, pivots = gpu.call(ms.lu_factor, a)
    assert gpu.call(ms.lu_solve, lu, pivots.astype(np.int64), np.array([2, 4])).tolist() == [1, 1]
    assert gpu.call(ms.matrix_rank, a, rtol=np.array([0.1, 0.9])).tolist() == [2, 1]


def test_out_and_complex_as_reals(cupy, gpu):
    out = cupy.zeros((2, 2)).T
    assert ms.inv(gpu.put(np.array([[1.0, 2], [0, 1]])), out=out) is out
    assert out.tolist() == [[1, -2], [0, 1]]
    real, imag = gpu.call(ms.planar.inv, (np.zeros((1, 1)), np.full((1, 1), 2.0)))
    assert (real.item(), imag.item()) == (0, -0.5)
    assert gpu.call(ms.interleaved.inv, np.array([[[0.0, 2]]])).tolist() == [[[0, -0.5]]]


def test_failures_and_misuse(cupy, gpu, torch):
    a = gpu.put(np.array([[[2.0]], [[0.0]]]))
    with pytest.raises(ms.LinAlgError, match=r"inv: 1 of 2 .* \(1,\)") as failure:
        ms.inv(a)
    assert gpu.get(failure.value.status).tolist() == [0, 1]
    for stranger in (np.ones(1), torch.ones(1, device="cuda")):
        with pytest.raises(TypeError, match="solve: b: expected a CuPy array"):
            ms.solve(a, stranger)
    with pytest.raises(TypeError, match="inv: out: expected a CuPy array"):
        ms.inv(a, out=np.ones((2, 1, 1)))
    with pytest.raises(MemoryError, match="inv"):
        ms.inv(cupy.broadcast_to(cupy.eye(2), (2**40, 2, 2)))
    assert ms.inv(a[0]).item() == 0.5


class Foreign:
    """An array of a library that matstack does not know. PyTorch lends it a stream of its own."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __array_namespace__(self):
        return Foreign

    @staticmethod
    def from_dlpack(array):
        return Foreign(sys.modules["torch"].from_dlpack(array))


def test_dlpack_orders_the_streams_both_ways(cupy, torch, delay):
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        a = torch.ones(100, 1, 1, device="cuda")
        delay_theirs = functools.partial(torch.cuda._sleep, 20_000_000)
        # The first two rounds also load the kernels.
        for value, hold_up in zip((2, 4, 8, 16), (delay, delay_theirs) * 2, strict=True):
            hold_up()
            inverse = ms.inv(Foreign(a.fill_(value)), check=False)
            assert (inverse.tensor.cpu() == 1 / value).all()


@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_graph_capture(cupy, gpu, rng, op):
    stale, fresh = (op.operands(rng, np.float32, (9,), 5) for _ in range(2))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        arrays = gpu.put(tuple(map(np.ascontiguousarray, stale)))
        op(*arrays)  # Leaves the memory that the capture needs in the pool.
        stream.begin_capture()
        try:
            result = op.unchecked(*arrays)
        finally:
            graph = stream.end_capture()
        for array, value in zip(arrays, fresh, strict=True):
            array.set(np.ascontiguousarray(value))
        graph.launch()
        op.verify(gpu.get(result), fresh)
