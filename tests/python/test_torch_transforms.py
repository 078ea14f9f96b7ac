"""torch.func, torch.compile, export, autocast and CUDA graphs."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME, FUNCTIONS, OPERATIONS
from support.devices import CAPTURE_MODE, arrays_in, map_arrays
from support.matrices import gaussian
from support.processes import run_python
from support.smooth import DOUBLES, Case, cases

pytestmark = pytest.mark.once

REAL_CASES = cases(DOUBLES[:1], [(3, 3)], FUNCTIONS)


@pytest.fixture
def compiled(torch):
    torch.compiler.reset()
    return lambda function, **options: torch.compile(
        function, **{"fullgraph": True, "backend": "aot_eager", **options}
    )


def loss_of(function):
    return lambda *point: sum((x.real**3).sum() for x in function(*point))


def gradients(torch, loss, point):
    point = [x.detach().requires_grad_() for x in point]
    return torch.autograd.grad(loss(*point), point)


@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_vmap_over_a_middle_axis(torch, torch_device, rng, op):
    operands = op.operands(rng, float, (2, 5), 3)
    mapped = torch.vmap(op, in_dims=1, out_dims=1)
    op.verify(torch_device.call(mapped, *operands), operands)


@pytest.mark.parametrize("in_dims", [(0, None), (None, 0), (0, 0)])
@pytest.mark.parametrize("b_shape", [(3,), (3, 3), (3, 3, 1)])
@pytest.mark.parametrize("a_shape", [(3, 3), (3, 3, 3)])
def test_vmap_sees_each_call_in_its_own_shapes(torch, torch_device, rng, in_dims, a_shape, b_shape):
    shapes = [
        shape if axis is None else (3, *shape)
        for shape, axis in zip((a_shape, b_shape), in_dims, strict=True)
    ]
    operands = [gaussian(rng, shape, float) for shape in shapes]
    pairs = list(zip(operands, in_dims, strict=True))
    expected = [ms.solve(*(x if axis is None else x[i] for x, axis in pairs)) for i in range(3)]
    found = torch_device.call(torch.vmap(ms.solve, in_dims), *operands)
    np.testing.assert_allclose(found, np.stack(expected), strict=True)


def test_vmap_does_not_make_a_matrix_of_vectors(torch):
    with pytest.raises(ValueError, match=r"inv: a has shape \(3,\)"):
        torch.vmap(ms.inv)(torch.eye(3))


@pytest.mark.parametrize("case", REAL_CASES, ids=str)
def test_every_nesting_of_the_two_modes(torch, torch_device, rng, case):
    function, (a, *others) = case.problem(rng, torch_device.put, batch=())

    def loss(a):
        return loss_of(function)(a, *others)

    expected = torch.autograd.functional.hessian(loss, a)
    for outer in (torch.func.jacfwd, torch.func.jacrev):
        for inner in (torch.func.jacfwd, torch.func.jacrev):
            torch.testing.assert_close(outer(inner(loss))(a), expected)


@pytest.mark.parametrize("case", REAL_CASES, ids=str)
def test_gradients_inside_and_outside_vmap(torch, torch_device, rng, case):
    if case.op.function == "lu_solve":
        case = Case(BY_NAME["solve"], DOUBLES[1])
    function, point = case.problem(rng, torch_device.put)
    loss = loss_of(function)
    expected = gradients(torch, loss, point)
    inside = torch.vmap(torch.func.grad(loss, tuple(range(len(point)))))(*point)
    outside = gradients(torch, lambda *point: torch.vmap(loss)(*point).sum(), point)
    torch.testing.assert_close((inside, outside), (expected, expected))


@pytest.mark.parametrize("case", cases(), ids=str)
@pytest.mark.exhaustive
def test_vectorised_jacobians(torch, torch_device, rng, case):
    function, point = case.problem(rng, torch_device.put, batch=())

    def jacobian(**options):
        return torch.autograd.functional.jacobian(loss_of(function), point, **options)

    torch.testing.assert_close(jacobian(vectorize=True), jacobian())


def test_constants_under_a_transform(torch, torch_device):
    a = torch_device.put(2 * np.eye(2))
    assert torch.func.grad(lambda x: x * ms.det(a))(a[0, 0]) == 4


def test_tracers_record_the_call_and_not_its_result(torch, torch_device):
    from torch.fx.experimental.proxy_tensor import make_fx

    def invert(a):
        return ms.inv(a)

    a = torch_device.put(np.eye(2))
    for traced in (
        make_fx(invert)(a),
        torch.jit.trace(invert, a),
        torch.func.functionalize(invert),
    ):
        assert traced(4 * a).tolist() == [[0.25, 0], [0, 0.25]]
    assert torch.func.linearize(invert, 2 * a)[1](a).tolist() == [[-0.25, 0], [0, -0.25]]


@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_meta_tensors_get_the_real_shapes(torch, rng, op):
    for shape in [(4, 2), (2, 4)] if op.rectangular else [(2, 2)]:
        tensors = map_arrays(torch.from_numpy, op.operands(rng, np.float32, (5, 1), *shape))
        function = op.with_status if op.can_fail else op
        real, meta = (
            arrays_in(function(*(x.to(where) for x in tensors))) for where in ("cpu", "meta")
        )
        assert [(x.shape, x.dtype) for x in meta] == [(x.shape, x.dtype) for x in real]
        assert all(x.is_meta for x in meta)


@pytest.mark.parametrize("case", [*REAL_CASES, *cases(DOUBLES[1:], [(4, 2)], FUNCTIONS)], ids=str)
@pytest.mark.exhaustive
def test_compile_as_one_graph(torch, torch_device, compiled, rng, case):
    function, point = case.problem(rng, torch_device.put)
    loss = loss_of(function)
    torch.testing.assert_close(
        gradients(torch, compiled(loss), point), gradients(torch, loss, point)
    )


@pytest.mark.parametrize("dtype", DOUBLES, ids=str)
def test_inductor(torch, torch_device, compiled, rng, dtype):
    if dtype.kind == "c" and torch.__version__ < "2.6":
        pytest.skip("Inductor cannot add transposed complex tensors in PyTorch 2.5")

    def loss(a, b):
        return abs(ms.solve(a.mH, b)).sum() + ms.eigvalsh(ms.matmul(a, a.mH))[..., 0].sum()

    point = torch_device.put((gaussian(rng, (5, 3, 3), dtype), gaussian(rng, (3,), dtype)))
    found = gradients(torch, compiled(loss, backend="inductor"), point)
    torch.testing.assert_close(found, gradients(torch, loss, point))


def test_one_graph_serves_any_batch_and_any_tall_shape(torch, torch_device, compiled, rng):
    def loss(a, b):
        return ms.lstsq(a, b).solution.sum() + ms.svd(a, full_matrices=False).U.square()[:, 0].sum()

    dynamic = compiled(loss, dynamic=True)
    for i, (count, rows) in enumerate([(7, 5), (9, 6), (11, 20)]):
        point = torch_device.put(tuple(gaussian(rng, (count, rows, k), float) for k in (3, 2)))
        with torch._dynamo.config.patch(error_on_recompile=i > 0):
            found = gradients(torch, dynamic, point)
        torch.testing.assert_close(found, gradients(torch, loss, point))


def test_a_batch_whose_length_depends_on_data(torch, compiled):
    def loss(a, b):
        return ms.solve(a[a[:, 0, 0] > 0], b).sum()

    point = (torch.tensor([2.0, 0, 4]).view(3, 1, 1), torch.ones(1))
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        ga, gb = gradients(torch, compiled(loss), point)
    assert (ga.ravel().tolist(), gb.item()) == ([-1 / 4, 0, -1 / 16], 3 / 4)


def test_a_change_of_shape_or_option_compiles_again(torch, compiled):
    def function(a, n, rtol):
        return ms.matrix_power(ms.qr(a).R[:2, :2], n), ms.qr(a).Q * 1, ms.pinv(a, rtol=rtol)

    dynamic = compiled(function, dynamic=True)
    for shape, n, rtol in [
        ((5, 3), 2, 0.1),
        ((3, 5), 2, 0.1),
        ((3, 5), -3, 0.1),
        ((3, 5), -3, 0.9),
    ]:
        a = torch.rand(shape, dtype=torch.float64)
        torch.testing.assert_close(dynamic(a, n, rtol), function(a, n, rtol))


def test_transforms_inside_compile(torch, compiled):
    def function(a):
        return torch.func.jvp(ms.inv, (a,), (a,))[1], torch.vmap(torch.func.grad(ms.det))(a)

    a = torch.rand(2, 3, 3, dtype=torch.float64)
    torch.testing.assert_close(
        compiled(function)(a), (-a.inverse(), a.det()[:, None, None] * a.inverse().mT)
    )


def test_statuses_planes_lists_and_out_inside_compile(torch, compiled):
    def function(a, out):
        ms.matmul(a, a, out=out)
        return ms.with_status.inv(a), ms.planar.matmul((a, a), (a, -a)), ms.matmul(a, [1, 2])

    a = torch.stack([2 * torch.eye(2), torch.zeros(2, 2)])
    out = torch.empty_like(a)
    torch.testing.assert_close(compiled(function)(a, out), function(a, a.clone()), equal_nan=True)
    torch.testing.assert_close(out, a @ a)


def test_failures_raise_wherever_the_call_runs(torch, torch_device, compiled):
    a = torch_device.put(np.array([1, np.nan]).reshape(2, 1, 1)).requires_grad_()
    for function in (ms.eigvalsh, torch.vmap(ms.eigvalsh), compiled(ms.eigvalsh)):
        with pytest.raises(ms.LinAlgError, match=r"^eigvalsh: 1 of 2 matrices failed") as failure:
            function(a)
        assert failure.value.status.tolist() == [0, -2]


def test_a_missing_derivative_raises_wherever_the_call_runs(torch, torch_device, compiled):
    def loss(a):
        return ms.eigh(a).eigenvectors[..., 0, 1].sum()

    a = torch_device.put(np.stack([np.diag([1.0, 2]), np.eye(2)]))
    for gradient in (
        torch.func.grad(loss),
        torch.vmap(torch.func.grad(loss)),
        lambda a: gradients(torch, compiled(loss), [a]),
    ):
        with pytest.raises(RuntimeError, match=r"^eigh: 1 of 2 matrices, the first at \(1,\)"):
            gradient(a)


@pytest.mark.usefixtures("torch")
def test_the_first_call_may_be_compiled():
    code = """
        import torch
        print(torch.compile(ms.det, fullgraph=True, backend="eager")(2 * torch.eye(2)).item())
    """
    assert run_python(code) == "4.0"


@pytest.mark.usefixtures("torch")
def test_training_does_not_import_the_compiler():
    code = """
        import sys, torch
        ms.det(torch.eye(2, requires_grad=True)).backward()
        print("torch._dynamo" in sys.modules, "jax" in sys.modules)
    """
    assert run_python(code) == "False False"


def test_an_exported_program_keeps_its_gradient(torch):
    class Spectrum(torch.nn.Module):
        def forward(self, a):
            return ms.svdvals(a).sum()

    a = torch.rand(4, 3, 3, dtype=torch.float64)
    program = torch.export.export(Spectrum(), (a,), dynamic_shapes=[{0: torch.export.Dim("count")}])
    torch.testing.assert_close(gradients(torch, program.module(), [a[:2]])[0], ms.polar(a[:2]).U)


def test_autocast_lowers_no_precision(torch, torch_device, rng):
    def loss(a):
        return (ms.polar(ms.matmul(a, a)).U ** 3).sum() + ms.det(a).sum()

    a = torch_device.put(gaussian(rng, (4, 3, 3), np.float32))
    with torch.autocast(torch_device.name, torch.bfloat16):
        found = gradients(torch, loss, [a])
        assert ms.inv(a.requires_grad_() @ a).dtype == torch.float32
    assert torch.equal(found[0], gradients(torch, loss, [a])[0])


@pytest.mark.cuda
@pytest.mark.parametrize("case", REAL_CASES, ids=str)
def test_graph_capture_of_both_passes(torch, gpu, rng, case):
    function, point = case.problem(rng, gpu.put, check=False)
    loss, graph, stream = loss_of(function), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        gradients(torch, loss, point)
    with torch.cuda.graph(graph, stream=stream, capture_error_mode=CAPTURE_MODE):
        captured = gradients(torch, loss, point)
    point[0].mul_(2)
    graph.replay()
    torch.testing.assert_close(captured, gradients(torch, loss, point))


@pytest.mark.cuda
@pytest.mark.parametrize("check", [False, True])
def test_graph_capture_by_the_compiler(torch, gpu, compiled, rng, check):
    def loss(a):
        return ms.inv(a + 1, check=check).square().sum()

    fast = compiled(loss, backend="inductor", mode="reduce-overhead")
    for _ in range(4):
        point = [gpu.put(gaussian(rng, (5, 3, 3), float))]
        torch.compiler.cudagraph_mark_step_begin()
        torch.testing.assert_close(gradients(torch, fast, point), gradients(torch, loss, point))


def test_the_compiler_never_reads_the_table_of_modules(torch):
    """An import while it walked that table would stop it."""
    torch.compiler.reset()
    guards = torch._dynamo.export(lambda a: ms.inv(a))(torch.eye(2)).guards
    assert guards
    assert not [guard.name for guard in guards if ".modules" in guard.name]
