"""Batches of mixed sizes."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

import matstack as ms
from operations import with_dtypes
from support.devices import CAPTURE_MODE, arrays_in, map_arrays
from support.manual import ROOT

# Neighbours differ, so that packed members must be gathered.
ORDERS = [3, 1, 5, 3, 0, 2, 5, 17, 3, 1, 17]


def packed(device, members):
    data = np.concatenate([np.ravel(member) for member in members])
    return ms.Ragged.packed(device.put(data), [member.shape for member in members])


def listed(device, members):
    return ms.Ragged([device.put(member) for member in members])


def member_of(device, result, index):
    return device.get(map_arrays(lambda batch: batch[index], result))


def definite(rng, orders):
    factors = [rng.standard_normal((n, n)) for n in orders]
    return [x @ x.T + np.eye(len(x)) for x in factors]


def assert_members(device, batch, expected):
    assert len(batch) == len(expected)
    for member, wanted in zip(batch, expected, strict=True):
        assert member.shape == wanted.shape
        np.testing.assert_allclose(device.get(member), wanted, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("make", [packed, listed])
@pytest.mark.parametrize(
    ("operation", "dtype"), with_dtypes(dtypes=[np.dtype("f"), np.dtype("D")]), ids=str
)
def test_every_operation(device, rng, make, operation, dtype):
    orders = [n for n in ORDERS if n]
    shapes = [(n, 1 + (n + i) % 4 if operation.rectangular else n) for i, n in enumerate(orders)]
    members = [operation.operands(rng, dtype, (), *shape) for shape in shapes]
    batches = [
        make(device, column) if np.ndim(column[0]) else device.put(np.array(column))
        for column in zip(*members, strict=True)
    ]
    result = operation(*batches)
    for index, operands in enumerate(members):
        operation.verify(member_of(device, result, index), operands)


@pytest.mark.parametrize("make", [packed, listed])
def test_empty_and_large_members(device, rng, make):
    a = definite(rng, [0, 150, 2, 0, 150, 40, 2, 40])
    assert_members(device, ms.inv(make(device, a)), [np.linalg.inv(x) for x in a])
    signs = device.get(ms.slogdet(make(device, a)).sign)
    np.testing.assert_array_equal(signs, np.ones(len(a)))
    left, right = [np.ones((2, 0)), np.ones((0, 3))], [np.ones((0, 3)), np.ones((3, 1))]
    product = ms.matmul(make(device, left), make(device, right))
    assert_members(device, product, [np.zeros((2, 3)), np.zeros((0, 1))])


def test_no_members(device):
    nothing = ms.Ragged.packed(device.put(np.empty(0, np.float32)), [])
    (values, vectors), status = ms.with_status.eigh(nothing)
    assert (values.shapes.shape, vectors.shapes.shape, status.shape) == ((0, 1), (0, 2), (0,))
    assert device.get(values.pack()).dtype == np.float32
    assert list(ms.inv(ms.Ragged([]))) == []


def test_many_members_match_their_stacks_bit_for_bit(device, rng, restore_threads):
    orders = rng.choice([2, 7, 24], 3000)
    a = [rng.standard_normal((n, n)) for n in orders]
    for threads in (1, 3):
        ms.set_num_threads(threads)
        data = device.get(ms.inv(packed(device, a)).pack())
        for n in (2, 7, 24):
            expected = device.call(ms.inv, np.stack([x for x in a if len(x) == n]))
            np.testing.assert_array_equal(data[np.repeat(orders, orders**2) == n], expected.ravel())


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_a_members_bits_do_not_depend_on_its_place(device, rng, dtype):
    # Near these orders, how full the packs are chooses a solve's route.
    count = 4 * 128 + 1
    for n in range(30, 66, 3):
        a, b = definite(rng, [n])[0].astype(dtype), rng.standard_normal(n).astype(dtype)
        factors = ms.Ragged.packed(device.put(np.tile(a.ravel(), count)), [(n, n)] * count)
        x = device.get(ms.cholesky_solve(factors, device.put(b)).pack()).reshape(count, n)
        assert (x == x[0]).all()


def test_members_that_are_vectors(device, rng):
    # A stack of the three vectors of length 3 would pass for one matrix.
    a, v = definite(rng, ORDERS), [rng.standard_normal(n) for n in ORDERS]
    batch, vectors, pairs = packed(device, a), packed(device, v), list(zip(a, v, strict=True))
    assert_members(device, ms.solve(batch, vectors), [np.linalg.solve(*pair) for pair in pairs])
    upper = [np.triu(x) for x in a]
    products = [y @ x for x, y in zip(upper, v, strict=True)]
    assert_members(device, ms.matmul(vectors, listed(device, upper)), products)
    solved = ms.solve_triangular(batch, listed(device, products), upper=True, left=False)
    assert_members(device, solved, v)
    np.testing.assert_allclose(device.get(ms.matmul(vectors, vectors)), [y @ y for y in v])


def test_plain_arrays_beside_a_ragged(device, rng):
    a = [rng.standard_normal((n, 3)) for n in (2, 5, 2, 4)]
    batch = packed(device, a)
    for shape in [(3, 2), (3,), (1, 3, 2)]:
        shared = rng.standard_normal(shape)
        matrix = shared[0] if shared.ndim == 3 else shared
        assert_members(device, ms.matmul(batch, device.put(shared)), [x @ matrix for x in a])
    stack = rng.standard_normal((4, 2, 3)).swapaxes(1, 2)
    assert_members(device, ms.matmul(batch, device.put(stack)), list(map(np.matmul, a, stack)))
    transposes = listed(device, [x.T for x in a])
    assert_members(device, ms.matmul(device.put(np.ones(3)), transposes), [x.sum(1) for x in a])
    ranks = ms.matrix_rank(batch, rtol=device.put(np.array([0, 1.5, 1.5, 0])))
    assert device.get(ranks).tolist() == [2, 0, 0, 3]


def test_packed_data_is_shared_and_a_list_is_copied(device):
    data = device.put(np.array([2.0, 1, 0, 0, 1, 4]))
    batch = ms.Ragged.packed(data, [(1, 1), (2, 2), (1, 1)])
    copy = ms.Ragged(batch)
    assert device.get(ms.det(batch)).tolist() == [2, 1, 4]
    data *= 2
    assert device.get(ms.det(batch)).tolist() == [4, 4, 8]
    assert device.get(ms.det(copy)).tolist() == [2, 1, 4]


@pytest.mark.parametrize("kind", ["i8", "i4", "f2", "c8"])
def test_strided_data_of_other_types(device, kind):
    data = np.array([2, 9, 1, 9, 0, 9, 3, 9, 1, 9, 4, 9]).astype(kind)[::2]
    batch = ms.Ragged.packed(device.put(data), device.put(np.array([(1, 1), (2, 2), (1, 1)])))
    np.testing.assert_allclose(device.get(ms.det(batch)), [2, 1, 4], rtol=1e-6)
    for each in (batch, ms.Ragged(batch)):
        assert device.get(each.pack()).tobytes() == data.tobytes()


def test_a_lazily_conjugated_tensor(torch_device):
    data = torch_device.put(np.array([2j, 1, 0, 0, 1j, 4j])).conj()
    batch = ms.Ragged.packed(data, [(1, 1), (2, 2), (1, 1)])
    assert torch_device.get(ms.det(batch)).tolist() == [-2j, -1j, -4j]
    assert torch_device.get(batch.pack()).tolist() == [-2j, 1, 0, 0, -1j, -4j]


def test_it_is_a_sequence(device, rng):
    a = definite(rng, ORDERS)
    batch = listed(device, a)
    assert_members(device, [batch[-1], batch[np.int32(2)]], [a[-1], a[2]])
    assert_members(device, batch[7:1:-2], a[7:1:-2])
    assert_members(device, batch[:0], [])
    assert_members(device, pickle.loads(pickle.dumps(batch)), a)
    assert batch.shapes.tolist() == [[n, n] for n in ORDERS]
    assert re.fullmatch(r"<matstack.Ragged of 11 matrices, (torch.)?float64>", repr(batch))
    with pytest.raises(IndexError, match="index is 11, expected one of 11 members"):
        batch[11]


def test_out(device, rng):
    a = definite(rng, ORDERS)
    batch = packed(device, a)
    determinants = device.put(np.zeros(2 * len(a))[::2])
    assert ms.det(batch, out=determinants) is determinants
    np.testing.assert_allclose(device.get(determinants), [np.linalg.det(x) for x in a])
    assert ms.inv(batch, out=batch) is batch
    assert_members(device, batch, [np.linalg.inv(x) for x in a])
    with pytest.raises(ValueError, match=r"inv: member 0: out has shape \(17, 17\)"):
        ms.inv(batch, out=batch[::-1])
    with pytest.raises(TypeError, match="inv: out has type float32, expected float64"):
        ms.inv(batch, out=packed(device, [x.astype("f") for x in a]))
    with pytest.raises(TypeError, match="inv: out: expected a Ragged"):
        ms.inv(batch, out=determinants)


def check_failures(device, batch, good):
    with pytest.raises(ms.LinAlgError, match=r"2 of 11 .* first, at index \(2,\), .* 4") as caught:
        ms.cholesky(batch)
    factors, status = ms.with_status.cholesky(batch)
    for each in (status, caught.value.status):
        assert device.get(each).tolist() == [0, 0, 4, 2, 0, 0, 0, 0, 0, 0, 0]
    assert np.isnan(device.get(ms.cholesky(batch, check=False)[3])[1, 1])
    assert_members(device, [factors[8]], [np.linalg.cholesky(good)])


@pytest.fixture
def two_indefinite(rng):
    """The later one's group runs first."""
    a = definite(rng, ORDERS)
    a[2][3, 3] = a[3][1, 1] = -1
    return a


def test_failures_count_in_the_users_order(device, two_indefinite):
    check_failures(device, packed(device, two_indefinite), two_indefinite[8])


def test_failures_under_autograd(torch_device, two_indefinite):
    batch = ms.Ragged([torch_device.put(x).requires_grad_() for x in two_indefinite])
    check_failures(torch_device, batch, two_indefinite[8])


def eyes(*orders):
    return ms.Ragged([np.eye(n) for n in orders])


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: ms.solve(eyes(2, 3, 2, 3), eyes(2, 3, 4, 1)), ValueError, "solve: member 2: b"),
        (lambda: ms.solve(eyes(2, 3), eyes(2)), ValueError, "b has 1 members, expected 2"),
        (lambda: ms.inv(ms.Ragged([[[1]], [[1, 2]]])), ValueError, r"member 1: a .*\(1, 2\)"),
        (lambda: ms.inv(ms.Ragged([[1, 2]])), ValueError, "member 0: a .* at least 2 axes"),
        (lambda: ms.matmul(eyes(2, 3), np.eye(2)), ValueError, "matmul: member 1: b"),
        (lambda: ms.matmul(eyes(2, 2), np.ones((3, 2, 2))), ValueError, "one of 2 like the"),
        (lambda: ms.lu_solve(*[eyes(2)] * 3), TypeError, "pivots: expected integers"),
        (lambda: ms.pinv(eyes(2), rtol=eyes(2)), ValueError, "rtol has 2 axes for each member"),
        (lambda: ms.Ragged(3), TypeError, "^Ragged: expected a list of arrays, got int"),
        (lambda: eyes(2)[0, 1], TypeError, "^Ragged: index is .* an integer or a slice"),
        (lambda: ms.qr(eyes(2), mode="thin"), ValueError, "^qr: mode must be"),
        (lambda: ms.Ragged([np.eye(2), [1]]), ValueError, "member 1 .* as many axes as the first"),
        (lambda: ms.Ragged([np.ones((1, 1, 1))]), ValueError, "member 0 .* a matrix or a vector"),
        (lambda: ms.Ragged([np.eye(2), "a"]), TypeError, "member 1: expected an array"),
        (lambda: ms.Ragged.packed(np.ones(5), [(2, 2)]), ValueError, r"\(5,\), expected \(4,\)"),
        (lambda: ms.Ragged.packed(np.ones(4), [(-2, -2)]), ValueError, "member 0 .* negative"),
        (lambda: ms.Ragged.packed(np.ones(4), [(2.0, 2.0)]), TypeError, "expected integers"),
        (lambda: ms.Ragged.packed(np.ones(4), [(1, 2), (2,)]), ValueError, "unequal lengths"),
        (lambda: ms.Ragged.packed(np.ones(4), [(1, 2, 2)]), ValueError, "shapes has shape"),
        (lambda: ms.Ragged.packed(np.ones(0), [(2**32, 2**32)]), MemoryError, "be addressed"),
    ],
)
def test_misuse(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_other_libraries_are_refused(torch):
    with pytest.raises(TypeError, match=r"matmul: b: expected a PyTorch tensor .* numpy"):
        ms.matmul(torch.eye(2), eyes(2))
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="expected NumPy, PyTorch or CuPy arrays, got jax"):
        ms.Ragged([jax.numpy.eye(2)])


GRADIENTS = {
    "solve": lambda a, v, w: ms.solve(a, v),
    "cholesky": lambda a, v, w: ms.cholesky_solve(ms.cholesky(a), v),
    "lu": lambda a, v, w: ms.lu_solve(*ms.lu_factor(a), v),
    "eigvalsh": lambda a, v, w: ms.eigvalsh(a),
    "polar": lambda a, v, w: ms.polar(a),
    "det": lambda a, v, w: ms.det(ms.inv(a)),
    "shared": lambda a, v, w: ms.matmul(ms.Ragged([x[:, None] for x in v]), w),
}


@pytest.mark.parametrize("name", GRADIENTS)
def test_gradients(torch, torch_device, rng, name):
    orders = [2, 3, 0, 2, 1]
    matrices = np.concatenate([x.ravel() for x in definite(rng, orders)])
    inputs = torch_device.put((matrices, rng.standard_normal(sum(orders)), rng.standard_normal(1)))

    def function(a, v, w):
        batches = ms.Ragged.packed(a, [(n, n) for n in orders]), ms.Ragged.packed(v, orders)
        results = arrays_in(GRADIENTS[name](*batches, w))
        return torch.cat([member.reshape(-1) for result in results for member in result])

    unwatched = function(*inputs)
    inputs = [x.requires_grad_() for x in inputs]
    torch.testing.assert_close(function(*inputs), unwatched)
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, nondet_tol=1e-12)


def test_gradients_reach_a_list_of_tensors(torch, torch_device, rng):
    a = definite(rng, [2, 3, 2])
    leaves = [torch_device.put(x).requires_grad_() for x in a]

    def loss(members):
        return ms.slogdet(ms.Ragged(members)).logabsdet.sum()

    for gradients in (torch.autograd.grad(loss(leaves), leaves), torch.func.grad(loss)(leaves)):
        assert_members(torch_device, gradients, [np.linalg.inv(x).T for x in a])
    with pytest.raises(RuntimeError, match="cannot pass through out="):
        ms.inv(ms.Ragged(leaves), out=ms.Ragged([x.detach() for x in leaves]))


@pytest.mark.cuda
def test_groups_that_run_side_by_side_keep_the_order_of_the_stream(gpu, rng):
    torch, a = gpu.torch, definite(rng, [*range(1, 21)] * 2)
    fresh = gpu.put(np.concatenate([x.ravel() for x in a]))
    data = torch.zeros_like(fresh)
    batch = ms.Ragged.packed(data, [x.shape for x in a])
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        # The first round loads the kernels, which waits for the device.
        for _ in range(2):
            data.zero_()
            torch.cuda._sleep(20_000_000)
            data.copy_(fresh)
            # This function takes scratch from PyTorch for each group.
            roots = ms.sqrtm(batch, hermitian=True, check=False)
            data.zero_()
            squares = ms.matmul(roots, roots)
        assert_members(gpu, squares, a)


@pytest.mark.cuda
def test_graph_capture(gpu, rng):
    torch, a = gpu.torch, definite(rng, ORDERS)
    data = gpu.put(np.concatenate([x.ravel() for x in a]))
    batch = ms.Ragged.packed(data, [x.shape for x in a])
    ms.inv(batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode=CAPTURE_MODE):
        inverses = ms.inv(batch, check=False)
    data *= 2
    graph.replay()
    assert_members(gpu, inverses, [np.linalg.inv(2 * x) for x in a])


@pytest.mark.cuda
def test_cupy(rng):
    cupy, a = pytest.importorskip("cupy"), definite(rng, ORDERS)
    data = ms.Ragged([cupy.asarray(x) for x in a]).pack()
    inverses = ms.inv(ms.Ragged.packed(data, [x.shape for x in a]))
    for inverse, x in zip(inverses, a, strict=True):
        np.testing.assert_allclose(inverse.get(), np.linalg.inv(x), atol=1e-11)


def test_the_public_names():
    assert {name for name in dir(ms.Ragged) if name[0] != "_"} == {"pack", "packed", "shapes"}


def run_script(*arguments):
    command = [sys.executable, ROOT / arguments[0], *arguments[1:]]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout


@pytest.mark.once
@pytest.mark.parametrize("name", ["494_bus", "lund_a"])
def test_the_block_jacobi_example(data, name):
    output = run_script("examples/block_jacobi.py", data / f"matrix_market/{name}.mtx")
    runs = re.findall(r"(\d+) iterations, relative residual (\S+)", output)
    (none, _), (jacobi, _), (blocks, residual) = runs
    assert int(blocks) < int(jacobi) < int(none)
    assert float(residual) < 2e-8


@pytest.mark.once
def test_the_benchmark_runs(torch):
    table = run_script("bench/ragged.py", "--members", "50", "--repeats", "1")
    assert len(re.findall(r"^\| `\w+` \| float", table, re.M)) == 10
