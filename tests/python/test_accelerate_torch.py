"""PyTorch under `accelerate()`, against PyTorch alone, on its own OpInfo samples."""

import contextlib
import functools

import pytest

import matstack as ms
from support.devices import CAPTURE_MODE
from support.versions import require_accelerated_torch

torch = require_accelerated_torch()
pytestmark = pytest.mark.once

# An OpInfo's name and variant, and the function that its samples must reach.
OPINFOS = {
    **{name: name for name in ("cholesky", "det", "eig", "eigh", "eigvals", "inv", "lstsq")},
    **{name: name for name in ("lu_factor", "lu_solve", "qr", "slogdet", "solve", "svd")},
    **{f"{name}_ex": name for name in ("cholesky", "inv", "lu_factor", "solve")},
    **dict.fromkeys(("cond", "matrix_rank", "svdvals"), "svd"),
    **dict.fromkeys(("pinv", "pinv-singular"), "pinv"),
    **dict.fromkeys(("eigvalsh", "matrix_rank-hermitian", "pinv-hermitian"), "eigh"),
    **dict.fromkeys(("matrix_power", "tensorinv"), "inv"),
    "lstsq-grad_oriented": "lstsq",
    "solve_triangular": "solve_triangular",
    "tensorsolve": "solve",
}


@functools.cache
def opinfo(key):
    pytest.importorskip("expecttest")
    from torch.testing._internal.opinfo.definitions.linalg import op_db

    name, _, variant = key.partition("-")
    return next(
        op for op in op_db if (op.name, op.variant_test_name) == (f"linalg.{name}", variant)
    )


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def where(request):
    torch.manual_seed(0)
    return request.param


def tensors_in(result):
    return [result] if isinstance(result, torch.Tensor) else list(result)


def invariants(name, result):
    """What is left of a result without its freedom of sign, phase, order and pivots."""
    if name == "svd":
        u, s, vh = result
        k = s.shape[-1]
        return [s, u[..., :k] * s[..., None, :] @ vh[..., :k, :], u.mH @ u, vh @ vh.mH]
    if name == "eigh":
        w, v = result
        return [w, v * w[..., None, :] @ v.mH, v.mH @ v]
    if name == "eig":
        w, v = result
        return [torch.linalg.solve(v, v * w[..., None, :], left=False), v.norm(dim=-2)]
    if name.startswith("lu_factor"):
        p, lower, upper = torch.lu_unpack(*result[:2])
        return [p @ lower @ upper, *result[2:]]
    if name == "eigvals":
        return [(result**power).sum(-1) for power in (1, 2, 3)]
    return tensors_in(result)


def layout(tensor):
    steps = [step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]
    return tensor.dtype, tensor.device, tensor.shape, steps if tensor.numel() else None


def call(op, sample):
    return op(sample.input, *sample.args, **sample.kwargs)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("key", OPINFOS)
@pytest.mark.exhaustive
def test_opinfo_samples(where, key, dtype):
    op, dtype = opinfo(key), getattr(torch, dtype)
    samples = list(op.sample_inputs(where, dtype))
    with ms.accelerate(everything=True) as report:
        results = [call(op, sample) for sample in samples]
    assert report.taken[f"torch.linalg.{OPINFOS[key]}"] > 0, report

    tolerance = 3e4 * torch.finfo(dtype).eps
    for sample, result in zip(samples, results, strict=True):
        expected = call(op, sample)
        assert type(result) is type(expected)
        # PyTorch's least-squares solution is a view into LAPACK's larger buffer.
        compared = slice(3 if OPINFOS[key] == "lstsq" else 4)
        for ours, theirs in zip(tensors_in(result), tensors_in(expected), strict=True):
            assert layout(ours)[compared] == layout(theirs)[compared], sample.summary()
        for ours, theirs in zip(invariants(key, result), invariants(key, expected), strict=True):
            size = theirs.abs().nan_to_num(posinf=0).max().item() if theirs.numel() else 0
            torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * size, equal_nan=True)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("key", [key for key in OPINFOS if not key.startswith("matrix_rank")])
@pytest.mark.exhaustive
def test_gradients_of_opinfo_samples(where, key, dtype):
    op = opinfo(key)
    samples = list(op.sample_inputs(where, getattr(torch, dtype), requires_grad=True))

    def gradients(sample):
        inputs = [x for x in (sample.input, *sample.args) if getattr(x, "requires_grad", False)]
        outputs = tensors_in(sample.output_process_fn_grad(call(op, sample)))
        if key in ("eig", "eigvals", "lu_factor", "lu_factor_ex"):
            outputs = invariants(key, call(op, sample))
        loss = sum((x + 1).abs().square().sum() for x in outputs if x.requires_grad)
        return torch.autograd.grad(loss, inputs, allow_unused=True) if torch.is_tensor(loss) else ()

    with ms.accelerate(everything=True) as report:
        results = [gradients(sample) for sample in samples]
    assert report.taken
    for sample, result in zip(samples, results, strict=True):
        torch.testing.assert_close(result, gradients(sample), rtol=1e-6, atol=1e-6, equal_nan=True)


LA = torch.linalg
DECLINED = {
    "singular": lambda a: LA.inv(torch.stack([a, 0 * a])),
    "singular_solve": lambda a: LA.solve(0 * a, a),
    "singular_checked": lambda a: LA.inv_ex(0 * a, check_errors=True),
    "singular_factor": lambda a: LA.lu_factor(0 * a),
    "indefinite": lambda a: LA.cholesky(-a),
    "nan_cholesky": lambda a: LA.cholesky(a * torch.nan),
    "nan_svd": lambda a: LA.svdvals(a * torch.nan),
    "integers": lambda a: LA.inv(a.int()),
    "half": lambda a: LA.det(a.half()),
    "mixed": lambda a: LA.solve(a, a.double()),
    "integer_b": lambda a: LA.solve(a, a.int()),
    "oblong": lambda a: LA.inv(a[:1]),
    "one_axis": lambda a: LA.qr(a[0]),
    "mismatch": lambda a: LA.solve(a, a[:1]),
    "right_vector": lambda a: LA.solve(a, a[0], left=False),
    "triangular_vector": lambda a: LA.solve_triangular(a, a[0], upper=True),
    "wide_pivots": lambda a: LA.lu_solve(a, a[0].long(), a),
    "mode": lambda a: LA.qr(a, mode="raw"),
    "triangle": lambda a: LA.eigh(a, UPLO="lower"),
    "driver": lambda a: LA.lstsq(a, a, driver="none"),
}


@pytest.mark.parametrize("case", DECLINED)
def test_errors_are_pytorchs_own(where, case):
    def outcome():
        try:
            return repr(DECLINED[case](torch.eye(2, device=where)))
        except (RuntimeError, ValueError) as error:
            return type(error), str(error)

    with ms.accelerate(everything=True) as report:
        accelerated = outcome()
    assert report.taken or report.declined
    expected = outcome()
    if (where, case) == ("cuda", "nan_cholesky"):
        # The manual gives this difference.
        expected = expected[0], expected[1].replace("order 1", "order 2")
    assert accelerated == expected


def spoilt_stack(member, dtype=torch.float64):
    a = torch.randn(2, 300, 3, 3, dtype=dtype, generator=torch.Generator().manual_seed(0))
    a = a @ a.mH + torch.eye(3)
    a[1, 77] = member
    return a


def with_gradient(function, a):
    a = a.clone().requires_grad_()
    return function(a), *torch.autograd.grad(function(a).real.sum(), a)


WITH_A_BAD_MEMBER = {
    "inv": LA.inv_ex,
    "inv_checked": LA.inv,
    "solve": lambda a: LA.solve_ex(a, a.sum(-1)),
    "solve_right": lambda a: LA.solve_ex(a, a[0, 0, :2], left=False),
    "solve_checked": lambda a: LA.solve_ex(a, a, check_errors=True),
    "solve_gradient": lambda a: with_gradient(
        lambda a: LA.solve_ex(a, a[0, 0, 0].detach())[0][..., 0], a
    ),
    "det": lambda a: with_gradient(LA.det, a),
    "det_transposed": lambda a: with_gradient(lambda a: LA.det(a.mT), a),
    "slogdet": LA.slogdet,
    "cholesky": lambda a: LA.cholesky_ex(a, upper=True),
    "cholesky_checked": LA.cholesky,
    "lu_solve": lambda a: LA.lu_solve(*LA.lu_factor_ex(a)[:2], a[0, 0]),
    "lu_factor_oblong": lambda a: LA.lu_factor_ex(a.real[..., :2]),
    "solve_triangular": lambda a: LA.solve_triangular(a.mH, a[0], upper=True),
    "cholesky_solve": lambda a: torch.cholesky_solve(a[0], a),
    "eigvalsh": LA.eigvalsh,
    "svdvals": LA.svdvals,
    "pinv": LA.pinv,
    "matrix_exp": lambda a: LA.matrix_exp(a / 9),
}
BAD_MEMBERS = {"zero": 0, "nan": torch.nan, "singular": torch.arange(1.0, 10).reshape(3, 3)}


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("member", BAD_MEMBERS)
@pytest.mark.parametrize("case", WITH_A_BAD_MEMBER)
def test_a_bad_member_gets_pytorchs_own_answer(case, member, dtype):
    def outcome():
        try:
            return tensors_in(WITH_A_BAD_MEMBER[case](spoilt_stack(BAD_MEMBERS[member], dtype)))
        except RuntimeError as error:
            return type(error), str(error)

    with ms.accelerate() as report:
        found = outcome()
    plain = outcome()
    if isinstance(plain, tuple):
        assert found == plain
        return
    assert any(".bmm" not in name for name in report.taken)
    assert "nearly" not in str(report)
    torch.testing.assert_close(found, plain, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("transposed", [False, True])
def test_matrix_exp_and_its_gradient(where, dtype, transposed):
    a = torch.randn(2, 300, 3, 3, dtype=dtype, device=where)
    a = a.mT if transposed else a
    with ms.accelerate() as report:
        found = with_gradient(LA.matrix_exp, a)
    assert (report.taken, report.declined) == ({"torch.linalg.matrix_exp": 3}, {})
    torch.testing.assert_close(found, with_gradient(LA.matrix_exp, a), check_stride=True)


def test_lstsq_leaves_a_rank_near_the_cutoff_to_pytorch():
    a, b = torch.eye(2).repeat(99, 1, 1), torch.ones(99, 2, 1)
    a[7] = torch.tensor([[1, 1], [0, 0.1]])
    with ms.accelerate() as report:
        found = LA.lstsq(a, b, rcond=0.01), LA.lstsq(a, b, rcond=0.1)
    assert "taken, but for 1 of" in str(report)
    torch.testing.assert_close(found, (LA.lstsq(a, b, rcond=0.01), LA.lstsq(a, b, rcond=0.1)))


def test_an_eigenvector_has_lapacks_phase():
    with ms.accelerate() as report:
        vectors = LA.eig(torch.randn(99, 5, 5, dtype=torch.complex128)).eigenvectors
    assert report.taken
    assert not vectors.gather(-2, vectors.abs().argmax(-2, keepdim=True)).imag.any()


PRODUCTS = {
    "operator": lambda a, b: a @ b,
    "adjoint": lambda a, b: torch.bmm(a.mH, b.conj()),
    "negated": lambda a, b: torch.bmm(torch._neg_view(a), b),
    "broadcast": lambda a, b: torch.matmul(a[:2, None], b),
    "einsum": lambda a, b: torch.einsum("bji,bjk->bki", a, b),
    "gradient": lambda a, b: with_gradient(lambda a: a @ b, a),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128], ids=str)
@pytest.mark.parametrize("case", PRODUCTS)
def test_products(where, case, dtype):
    a, b = (torch.randn(5000, 3, n, dtype=dtype, device=where) for n in (3, 4))
    with ms.accelerate() as report:
        found = PRODUCTS[case](a, b)
    assert (set(report.taken), report.declined) == ({"torch.bmm"}, {})
    torch.testing.assert_close(found, PRODUCTS[case](a, b), check_stride=True)


def test_lone_and_few_matrices_stay_with_pytorch(where):
    a = torch.randn(2, 3, 3, device=where)

    def results():
        return [
            (LA.svd(x), LA.solve(x, x), LA.qr(x), LA.pinv(x), x[None] @ x[None]) for x in (a, a[0])
        ]

    with ms.accelerate() as report:
        found = results()
    assert not report.taken
    torch.testing.assert_close(found, results(), rtol=0, atol=0)


class WatchedSolve(torch.utils._python_dispatch.TorchDispatchMode):
    """Notes whether a solve returns its matrix's LU, of which the fused kernel writes nothing."""

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        results = function(*arguments, **(keywords or {}))
        if function is torch.ops.aten._linalg_solve_ex.default:
            determinants = results[1].diagonal(0, -2, -1).prod(-1).abs()
            self.has_lu = determinants.allclose(LA.det(arguments[0]).abs())
        return results


def test_only_a_solve_with_no_derivative_is_fused(where):
    def has_lu(a, b):
        with WatchedSolve() as mode:
            x = LA.solve(a, b)
        torch.testing.assert_close(a @ x, b)
        return mode.has_lu

    a, b = torch.randn(2, 300, 3, 3, dtype=torch.float64, device=where)
    with ms.accelerate():
        # Each has another matrix, since the memory of an earlier LU may be used again.
        assert not has_lu(7 * a, b)
        assert has_lu((2 * a).requires_grad_(), b)
        with torch.autograd.forward_ad.dual_level():
            assert has_lu(3 * a, torch.autograd.forward_ad.make_dual(b, b))


@pytest.mark.filterwarnings("ignore:(?s).*Overriding a previously registered kernel")
def test_another_librarys_kernel_stays():
    a = torch.randn(5000, 3, 3)
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("bmm", lambda a, b: torch.zeros_like(a), "CPU")
        with ms.accelerate():
            assert not torch.bmm(a, a).any()


def test_ex_functions_report_failures_in_info(where):
    a = torch.diag_embed(torch.tensor([[4.0, 4], [4, 0]], device=where))
    with ms.accelerate(everything=True):
        outcomes = LA.inv_ex(a), LA.cholesky_ex(a), LA.solve_ex(a, a)
    for (result, info), value in zip(outcomes, (0.25, 2, 1), strict=True):
        assert info.tolist() == [0, 2]
        assert result[0].diagonal().tolist() == [value, value]


def loss(a, b):
    positive = a @ a.mH + torch.eye(3, device=a.device)
    x = torch.cholesky_solve(LA.solve(a, b), LA.cholesky(positive))
    u, s, vh = LA.svd(LA.inv(a))
    terms = x, u @ vh, s, LA.qr(a).R, LA.eigh(positive).eigenvectors, LA.det(a), LA.slogdet(a)[1]
    return sum(term.abs().sum() for term in terms)


def backward(function, a, b):
    a = a.clone().requires_grad_()
    return torch.autograd.grad(function(a, b), a)


def in_inference_mode(a, b):
    with torch.inference_mode():
        return loss(a, b)


def beside_compiled_code(a, b):
    """The compiler skips `loss`, but still watches for the frames that it calls."""
    skipped = torch.compiler.disable(loss, recursive=False)
    return torch.compile(lambda a, b: skipped(a, b) + 1, backend="eager")(a, b)


TRANSFORMS = {
    "backward": functools.partial(backward, loss),
    "views": lambda a, b: backward(loss, a.mH, b.conj()),
    "inference": in_inference_mode,
    "vmap_grad": torch.vmap(torch.func.grad(loss)),
    "jvp": lambda a, b: torch.func.jvp(loss, (a, b), (b, a)),
    "compile": lambda a, b: backward(
        torch.compile(loss, backend="aot_eager", fullgraph=True), a, b
    ),
    "beside_compiled_code": beside_compiled_code,
}


# PyTorch cannot trace its own derivative of a complex SVD, so those transforms are real only.
@pytest.mark.filterwarnings("error:Dynamo")
@pytest.mark.parametrize(
    ("transform", "dtype"),
    [(name, "float64") for name in TRANSFORMS]
    + [(name, "complex128") for name in ("backward", "views", "jvp")],
)
def test_transforms(where, transform, dtype):
    a, b = torch.randn(2, 4, 3, 3, dtype=getattr(torch, dtype), device=where)
    with ms.accelerate(everything=True) as report:
        result = TRANSFORMS[transform](a, b)
    assert len(report.taken) >= 9
    assert not report.declined
    # On CUDA, PyTorch 2.11's own complex SVD fails an internal assertion in forward mode.
    expected = TRANSFORMS[transform](a.cpu(), b.cpu())
    torch.testing.assert_close(result, expected, check_device=False)


def test_the_original_kernels_come_back():
    a = torch.randn(99, 5, 5, generator=torch.Generator().manual_seed(0))
    before = LA.inv(a)
    for _ in range(2):
        with contextlib.suppress(KeyError), ms.accelerate(everything=True):
            assert torch.equal(a.inverse(), ms.inv(a))
            raise KeyError
        assert torch.equal(LA.inv(a), before)
    assert not torch.equal(before, ms.inv(a))


@pytest.mark.cuda
def test_graph_capture_of_ex_functions():
    a = torch.eye(3, device="cuda").repeat(5, 1, 1)
    graph = torch.cuda.CUDAGraph()
    with ms.accelerate(everything=True):
        LA.solve_ex(a, LA.cholesky_ex(a).L)
        with torch.cuda.graph(graph, capture_error_mode=CAPTURE_MODE):
            x = LA.solve_ex(a, LA.cholesky_ex(a).L).result
    a *= 4
    graph.replay()
    assert torch.equal(x, a / 8)
