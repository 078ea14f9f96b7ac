"""Derivatives in PyTorch, against finite differences."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, FUNCTIONS, OPERATIONS
from support.matrices import DTYPES, gaussian
from support.smooth import DOUBLES, Case, cases, central_difference

pytestmark = pytest.mark.once


@pytest.fixture
def leaf(torch, torch_device):
    torch.manual_seed(0)

    def put(array):
        tensor = torch_device.put(np.asarray(array))
        return tensor.requires_grad_(tensor.is_floating_point() or tensor.is_complex())

    return put


@pytest.fixture
def check(torch):
    def check(function, point, second_order=True):
        torch.autograd.gradcheck(function, point, check_forward_ad=True, fast_mode=True)
        if second_order:
            torch.autograd.gradgradcheck(function, point, check_fwd_over_rev=True, fast_mode=True)

    return check


@pytest.mark.parametrize("case", cases(), ids=str)
def test_both_modes_and_second_order(leaf, check, rng, case):
    check(*case.problem(rng, leaf))


@pytest.mark.parametrize("case", cases(shapes=[(1, 1), (3, 1), (1, 3)]), ids=str)
def test_thin_matrices(leaf, check, rng, case):
    check(*case.problem(rng, leaf, batch=()), second_order=False)


@pytest.mark.parametrize("case", cases(shapes=[(40, 40), (50, 36)]), ids=str)
def test_large_matrices(torch, leaf, rng, case):
    function, point = case.problem(rng, leaf, batch=())
    direction = [torch.randn_like(x) for x in point]
    results = function(*point)
    weights = [torch.randn_like(x) for x in results]
    gradients = torch.autograd.grad(results, point, weights)

    def inner(left, right):
        return sum((x.conj() * y).real.sum().item() for x, y in zip(left, right, strict=True))

    @torch.no_grad()
    def error(step):
        near, far = (central_difference(function, point, direction, h) for h in (step, 2 * step))
        changes = [(4 * x - y) / 3 for x, y in zip(near, far, strict=True)]
        difference = inner(gradients, direction) - inner(weights, changes)
        return abs(difference) / inner(changes, changes) ** 0.5

    # Close values need a short step, and a high condition number a long one.
    assert any(error(step) < 3e-8 for step in (1e-6, 1e-5, 3e-7, 1e-7, 3e-8, 1e-8))


# The order of a Schur form's eigenvalues may depend on the precision.
UNIQUE = [op for op in OPERATIONS if op.function != "schur"]


@pytest.mark.parametrize("case", cases(DTYPES[::2], [(3, 3)], UNIQUE), ids=str)
def test_single_precision(torch, leaf, rng, case):
    function, point = case.problem(rng, leaf)
    wide = [x.detach().to(torch.promote_types(x.dtype, torch.float64)) for x in point]

    def gradients(point):
        loss = sum((abs(x) ** 2).sum() for x in function(*(x.requires_grad_() for x in point)))
        return torch.autograd.grad(loss, point)

    for ours, exact, x in zip(gradients(point), gradients(wide), point, strict=True):
        assert ours.dtype == x.dtype
        assert abs(ours - exact).max() < 1e-3 * (1 + abs(exact).max())


TWO_OPERANDS = [
    op for op in OPERATIONS if len(op.operands(np.random.default_rng(), float, (), 1)) > 1
]


@pytest.mark.parametrize("case", cases(DOUBLES[1:], [(3, 3)], TWO_OPERANDS), ids=str)
def test_broadcast_operands(leaf, check, rng, case):
    check(*case.problem(rng, leaf, batch=(2, 1), second_batch=(3,)))


@pytest.mark.parametrize(
    "name", ["matmul-narrow", "solve", "lu_solve", "solve_triangular-right", "lstsq"]
)
def test_a_shared_matrix_has_its_gradient_summed_in_the_product(torch, leaf, check, rng, name):
    case = Case(BY_NAME[name], DOUBLES[1], (28, 28))
    source = {"batch": (2, 1), "second_batch": (5, 2, 30), "right_hand_sides": 1}
    function, point = case.problem(rng, leaf, **source)
    check(function, point, second_order=False)

    shapes = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: shapes.append(x.shape) or x, lambda x: x
    ):
        (ga,) = torch.autograd.grad(abs(function(*point)[0]).sum(), point[0], create_graph=True)
        ga.square()
    assert any(5 * 30 in shape or 3 * 5 * 30 in shape for shape in shapes)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (ms.matmul, [(3,), (3,)]),
        (ms.matmul, [(3,), (2, 3, 4)]),
        (ms.matmul, [(2, 4, 3), (3,)]),
        (ms.solve, [(3, 3, 3), (3,)]),
        (lambda a, b: ms.lstsq(a, b).solution, [(2, 4, 3), (4,)]),
        (lambda a, b: ms.solve_triangular(a, b, upper=True, left=False), [(2, 3, 3), (3,)]),
    ],
)
def test_vectors(torch_device, leaf, check, rng, function, shapes):
    arrays = [gaussian(rng, shape, complex) for shape in shapes]
    point = tuple(map(leaf, arrays))
    np.testing.assert_allclose(torch_device.get(function(*point)), function(*arrays), strict=True)
    check(function, point)


@pytest.mark.parametrize("n", [-3, -1, 0, 1, 2, 6, 7])
def test_powers(leaf, check, rng, n):
    check(lambda a: ms.matrix_power(a, n), (leaf(np.eye(3) + gaussian(rng, (3, 3), complex) / 5),))


@pytest.mark.parametrize("shape", [(3, 3), (5, 3), (3, 5)])
@pytest.mark.parametrize("dtype", DOUBLES, ids=str)
def test_a_tolerance_that_cuts_large_values(leaf, check, rng, shape, dtype):
    u, _, vh = np.linalg.svd(gaussian(rng, (2, *shape), dtype), full_matrices=False)
    a, b = leaf(u * [3, 2, 1] @ vh), leaf(gaussian(rng, (shape[0], 2), dtype))
    check(lambda a: ms.pinv(a, rtol=0.5), (a,))
    check(
        lambda a, b, rtol: ms.lstsq(a, b, rtol=rtol).solution, (a, b, leaf([[0.1], [0.5], [0.8]]))
    )


@pytest.mark.parametrize("dtype", DOUBLES, ids=str)
def test_a_constant_low_rank(leaf, check, rng, dtype):
    left, right, b = (leaf(gaussian(rng, shape, dtype)) for shape in [(5, 2), (2, 4), (5, 1)])
    check(lambda left, right: ms.pinv(left @ right), (left, right))
    check(lambda left, right, b: ms.lstsq(left @ right, b).solution, (left, right, b))


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
@pytest.mark.parametrize(("batch", "n"), [((0,), 3), ((2,), 0)])
def test_empty_input(torch, leaf, rng, op, batch, n):
    if op.function == "matrix_rank":
        assert not op(leaf(np.ones((*batch, n, n)))).requires_grad
        return
    function, point = Case(op, DOUBLES[0], (n, n)).problem(rng, leaf, batch=batch)
    gradients = torch.autograd.grad(sum(abs(x).sum() for x in function(*point)), point)
    _, tangents = torch.func.jvp(function, point, point)
    assert [g.shape for g in gradients] == [x.shape for x in point]
    assert not any(tangent.any() for tangent in tangents)


@pytest.mark.parametrize(
    "name", ["svd", "eigh", "eigvals", "qr-r", "polar", "cholesky", "lu_factor"]
)
def test_a_long_stack_agrees_with_its_short_parts(torch, leaf, rng, name):
    """On the CPU, a long one goes through the backward pass in pieces."""
    batch = (3, 1001 * torch.get_num_threads())
    function, (a,) = Case(BY_NAME[name], DOUBLES[0], (8, 8)).problem(rng, leaf, batch, check=False)

    def gradient(a):
        return torch.autograd.grad(sum((x.real**3).sum() for x in function(a)), a)[0]

    torch.testing.assert_close(gradient(a), torch.stack([gradient(part) for part in a]))


def test_planes_and_pairs(torch, torch_device, leaf, check, rng):
    a, b = (gaussian(rng, (2, 3, columns, 2), float) for columns in (3, 1))
    check(ms.interleaved.solve, (leaf(a), leaf(b)))
    check(lambda real, imag: ms.planar.inv((real, imag)), (leaf(a[..., 0]), leaf(a[..., 1])))
    lu, pivots = ms.interleaved.lu_factor(leaf(a))
    x = ms.interleaved.lu_solve(lu, pivots, leaf(b))
    np.testing.assert_allclose(torch_device.get(x), ms.interleaved.solve(a, b))


def test_mixed_types_and_lists(torch, leaf, check, rng):
    a = leaf(gaussian(rng, (3, 3), float))
    check(ms.solve, (a, leaf(gaussian(rng, (3, 2), complex))))
    check(lambda a: ms.solve(a, [1, 2, 3]), (a,))
    half = (2 * torch.eye(2, dtype=torch.bfloat16, device=a.device)).requires_grad_()
    ms.det(half).backward()
    assert half.grad.dtype == torch.bfloat16
    assert half.grad.tolist() == [[2, 0], [0, 2]]


def test_only_what_the_derivative_reads_is_kept(leaf):
    a = leaf(2 * np.eye(2))
    scaled = a * 1
    product = ms.matmul(a, ms.inv(scaled))
    scaled += 1
    product *= 3
    product.sum().backward()
    assert not a.grad.any()
