"""The Schur form and Sylvester's equation, beyond what the table of operations covers."""

import numpy as np
import pytest

import matstack as ms
from operations.schur import judge_schur, judge_sylvester
from support.devices import CAPTURE_MODE
from support.matrices import gaussian


@pytest.mark.parametrize("n", [2, 5, 12, 70])
def test_matrices_that_are_slow_to_converge(device, rng, dtype, n):
    shift, tiny = np.roll(np.eye(n), 1, 0), np.finfo(dtype).eps
    companion = np.eye(n, k=-1)
    companion[0] = rng.standard_normal(n)
    q = np.linalg.qr(rng.standard_normal((n, n))).Q
    defective = q @ (np.eye(n) + np.eye(n, k=1)) @ q.T
    a = np.array([shift, shift - shift.T, companion, defective, np.eye(n) + tiny * shift], dtype)
    judge_schur(device.call(ms.schur, a), a)


@pytest.mark.parametrize("n", [6, 70])
def test_a_triangle_in_any_order_keeps_its_eigenvalues_exactly(device, rng, dtype, n):
    order = rng.permutation(n)
    a = np.triu(gaussian(rng, (n, n), dtype))[order][:, order]
    t, _ = device.call(ms.schur, a)
    assert np.array_equal(np.sort_complex(t.diagonal()), np.sort_complex(a.diagonal()))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_blocks_on_the_edge_between_real_and_complex_eigenvalues(device, rng, dtype):
    angle = rng.uniform(0, np.pi, 4000)
    q = np.moveaxis([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], -1, 0)
    a = (q @ [[1, 1], [0, 1]] @ q.mT).astype(dtype)
    result = device.call(ms.schur, a)
    judge_schur(result, a)
    assert 0 < np.count_nonzero(result.T[:, 1, 0]) < len(a)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (7, 2), (20, 33), (90, 3), (1, 90), (0, 2)])
def test_sylvester_with_sides_of_different_orders(device, rng, dtype, shape):
    a, b, q = (gaussian(rng, (3, *x), dtype) for x in (shape[:1] * 2, shape[1:] * 2, shape))
    judge_sylvester(device.call(ms.solve_sylvester, a, b, q), a, b, q)


def test_sylvester_with_sides_of_different_scales(device, rng, dtype):
    reach = np.finfo(dtype).maxexp // 2
    scales = 2.0 ** np.array([[reach, 0, 0], [-reach, 0, reach], [-reach, -reach, 0]])
    a, b, q = (gaussian(rng, (3, 3, 4, 4), dtype) * scales.T[..., None, None]).astype(dtype)
    judge_sylvester(device.call(ms.solve_sylvester, a, b, q), a, b, q)


def test_sylvester_fails_where_an_eigenvalue_is_shared_or_any_input_is_not_finite(device):
    a = np.diag([1.0, 2, 3])
    b, q = np.array([np.diag([x, 5.0]) for x in (1, -2, np.nan, 1)]), np.ones((4, 3, 2))
    q[3, 0, 0] = np.inf
    x, status = device.call(ms.with_status.solve_sylvester, a, b, q)
    assert status.tolist() == [0, 2, -2, -2]
    assert np.isnan(x[1:]).all()
    with pytest.raises(ms.LinAlgError, match="a and -b share an eigenvalue"):
        device.call(ms.solve_sylvester, a, b, q)


@pytest.mark.cuda
@pytest.mark.parametrize("n", [33, 64, 128])
def test_a_stack_of_eigenproblems_is_one_launch_that_a_graph_capture_can_hold(torch, gpu, rng, n):
    """The vendor's routine waits for the host, which a capture forbids."""
    a = rng.standard_normal((9, n, n)).astype(np.float32)
    tensor, graph = gpu.put(a), torch.cuda.CUDAGraph()
    expected = ms.eig(tensor, check=False).eigenvalues, ms.schur(tensor, check=False).T
    with torch.cuda.graph(graph, capture_error_mode=CAPTURE_MODE):
        found = ms.eig(tensor, check=False).eigenvalues, ms.schur(tensor, check=False).T
    graph.replay()
    assert all(map(torch.equal, found, expected))
