"""Streams, graphs and offsets beyond 32 bits."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, IN_BLOCKS, OPERATIONS
from support.devices import CAPTURE_MODE

pytestmark = pytest.mark.cuda


def overwrite(tensors, values):
    for tensor, value in zip(tensors, values, strict=True):
        tensor.copy_(value)


@pytest.mark.parametrize(("count", "n"), [(9, 4), (9, 20), (2, 40), (40, 40)])
@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_work_is_queued_on_the_current_stream(torch, gpu, rng, op, count, n):
    stale, fresh = (op.operands(rng, np.float32, (count,), n) for _ in range(2))
    tensors, values = gpu.put(stale), gpu.put(fresh)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        op(*tensors)  # Loading a kernel waits for the device, and would hide a wrong stream.
        torch.cuda._sleep(10_000_000)  # Work on any other stream would now read the stale input.
        overwrite(tensors, values)
        result = gpu.get(op.unchecked(*tensors))
    op.verify(result, fresh)


def test_check_waits_for_the_current_stream(torch, gpu):
    a = gpu.put(np.eye(3))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        ms.inv(a)
        torch.cuda._sleep(50_000_000)
        a.zero_()
        with pytest.raises(ms.LinAlgError):
            ms.inv(a)


@pytest.mark.parametrize("n", [4, 40])
def test_threads_with_a_stream_each(torch, gpu, n):
    def work(seed):
        rng = np.random.default_rng(seed)
        with torch.cuda.stream(torch.cuda.Stream()):
            for name in ("solve", "svd", "matmul") * 3:
                op = BY_NAME[name]
                op.exercise(gpu, op.operands(rng, np.float32, (9,), n))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.once
@pytest.mark.parametrize("n", [2, 12, 40])
def test_offsets_beyond_32_bits(torch, n):
    count = 2**31 // n**2 + 1000
    if torch.cuda.mem_get_info()[0] < 32 * 2**30:
        pytest.skip("needs 32 GiB of free GPU memory")
    identity = torch.eye(n, device="cuda")
    a = (2 * identity).repeat(count, 1, 1)
    a[-1] = 4 * identity
    for result, usual, last in [(ms.inv, 0.5, 0.25), (lambda a: ms.matmul(a, a), 4, 16)]:
        x = result(a)
        right = bool((x[:-1] == usual * identity).all()) and torch.equal(x[-1], last * identity)
        del x
        assert right
    del a
    torch.cuda.empty_cache()


def capture(torch, function):
    """Capture fails if `function` waits for the GPU, copies to the host or calls cudaMalloc."""
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        function()
        torch.cuda.synchronize()
        graph.capture_begin(capture_error_mode=CAPTURE_MODE)
        try:
            result = function()
        finally:
            graph.capture_end()
    return graph, result


@pytest.mark.parametrize(
    ("op", "shape"),
    [
        (op, shape)
        for op in OPERATIONS
        for shape in [(2, 2), (12, 12), (32, 32)] + [(65, 7), (5, 9)] * op.rectangular
    ]
    + [(op, (40, 40)) for op in IN_BLOCKS],
    ids=str,
)
def test_graph_capture(torch, gpu, rng, op, shape):
    stale, fresh = (op.operands(rng, np.float32, (9,), *shape) for _ in range(2))
    tensors = gpu.put(stale)
    graph, result = capture(torch, lambda: op.unchecked(*tensors))
    overwrite(tensors, gpu.put(fresh))
    graph.replay()
    op.verify(gpu.get(result), fresh)


def test_graph_capture_renews_the_status(torch, gpu):
    a = gpu.put(np.ones((2, 1, 1)))
    graph, result = capture(torch, lambda: ms.with_status.inv(a))
    for values, expected in [([0.0, 2.0], [1, 0]), ([2.0, 0.0], [0, 1])]:
        a.copy_(gpu.put(np.reshape(values, (2, 1, 1))))
        graph.replay()
        inverse, status = gpu.get(result)
        assert status.tolist() == expected
        np.testing.assert_array_equal(inverse.ravel(), np.where(expected, np.nan, 0.5))


def test_graph_capture_refuses_the_check(torch, gpu):
    a = gpu.put(np.eye(2))

    def doubled():
        if torch.cuda.is_current_stream_capturing():
            with pytest.raises(RuntimeError, match="check=False"):
                ms.inv(a)
        return 2 * a

    graph, result = capture(torch, doubled)
    graph.replay()
    assert gpu.get(result).tolist() == [[2, 0], [0, 2]]


def test_graph_capture_of_one_eigh(torch, gpu):
    a = gpu.put(np.eye(2))
    graph, (w, _) = capture(torch, lambda: ms.eigh(a, check=False))
    a.copy_(gpu.put(np.diag([3.0, 1])))
    graph.replay()
    assert gpu.get(w).tolist() == [1, 3]
