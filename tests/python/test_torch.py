"""Torch tensors, whose lazy views and gradients are silently lost on the obvious ways into C++."""

import numpy as np
import pytest

import matstack as ms
from matstack import _native
from operations import FUNCTIONS, OPERATIONS
from operations.operation import is_floating
from support import layouts
from support.devices import arrays_in
from support.processes import run_python


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_tensors_give_tensors(torch_device, rng, op, dtype):
    for batch in [(), (0,), (2, 3)]:
        operands = op.operands(rng, dtype, batch, 3)
        op.verify(torch_device.call(op, *map(layouts.stepped, operands)), operands)


@pytest.mark.parametrize("n", [3, 8, 20, 40])
@pytest.mark.parametrize("op", [op for op in OPERATIONS if not op.real_only], ids=str)
def test_conjugated_views(torch_device, rng, op, n):
    operands = op.operands(rng, np.complex64, (5,), n)
    floating = [i for i, x in enumerate(operands) if is_floating(x)]
    for chosen in {(floating[0],), (floating[-1],), tuple(floating)}:
        for transpose in (False, True):
            tensors = list(torch_device.put(operands))
            for i in chosen:
                x = operands[i].conj()
                tensors[i] = torch_device.put(layouts.transposed(x) if transpose else x).conj()
                assert tensors[i].is_conj()
            op.verify(torch_device.get(op(*tensors)), operands)


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_negated_views(torch_device, rng, op):
    operands = op.operands(rng, np.float64, (5,), 3)
    for i in (i for i, x in enumerate(operands) if is_floating(x)):
        tensors = list(torch_device.put(operands))
        tensors[i] = torch_device.put(-1j * operands[i]).conj().imag
        assert tensors[i].is_neg()
        op.verify(torch_device.get(op(*tensors)), operands)


def test_lazy_views_as_planes_and_as_pairs(torch_device):
    z = torch_device.put(np.array([[2j]])).conj()
    real, imag = torch_device.get(ms.planar.inv((z.real, z.imag)))
    assert (real.item(), imag.item()) == (0, 0.5)
    pairs = torch_device.put(np.array([[[0, 2j]]])).conj().imag
    assert torch_device.get(ms.interleaved.inv(pairs)).tolist() == [[[0, 0.5]]]


@pytest.mark.parametrize("view", ["conjugated", "negated"])
def test_a_lazy_view_as_out_is_filled_or_refused(torch_device, view):
    out = torch_device.put(np.zeros((1, 1), complex)).conj()
    a, out = (np.array([[2j]]), out) if view == "conjugated" else (np.array([[2.0]]), out.imag)
    try:
        ms.inv(torch_device.put(a), out=out)
    except (TypeError, ValueError) as error:
        refusal = str(error)
    else:
        assert torch_device.get(out) == 1 / a
        return
    assert "out" in refusal


def test_a_zero_tensor_has_no_memory_to_read(torch, torch_device):
    zero = torch._efficientzerotensor((2, 2), dtype=torch.float64, device=torch_device.name)
    product = ms.matmul(zero, torch_device.put(np.ones((2, 2))))
    assert torch_device.get(product).tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_tensors_that_require_grad_give_right_results(torch, torch_device, rng, op):
    operands = op.operands(rng, np.float64, (2,), 3)
    for i in (i for i, x in enumerate(operands) if is_floating(x)):
        tensors = torch_device.put(operands)
        tensors[i].requires_grad_()
        for mode in (torch.enable_grad, torch.no_grad, torch.inference_mode):
            with mode():
                result = op(*tensors)
            op.verify(torch_device.get(result), operands)
            floating = [x for x in arrays_in(result) if x.dtype != torch.int32]
            assert all(x.requires_grad == (mode is torch.enable_grad) for x in floating)


def test_gradients_are_not_dropped_through_out(torch_device):
    plain = torch_device.put(np.eye(2))
    tracked = plain.clone().requires_grad_()
    for call in (
        lambda: ms.inv(tracked, out=plain.clone()),
        lambda: ms.inv(plain, out=tracked),
        lambda: ms.planar.inv((plain, plain), out=(plain.clone(), tracked)),
    ):
        with pytest.raises(RuntimeError, match=r"inv.*grad.*out="):
            call()


def test_autograd_notices_a_write_through_out(torch_device):
    weights, saved = torch_device.put((np.ones((2, 2)), np.ones((2, 2))))
    loss = (weights.requires_grad_() * saved).sum()
    ms.inv(torch_device.put(np.eye(2)), out=saved)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_sparse_tensors_are_refused(torch):
    for tensor in (torch.eye(2).to_sparse(), torch.eye(2).to_sparse().requires_grad_()):
        with pytest.raises(TypeError, match="inv: a: expected a dense"):
            ms.inv(tensor)


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_plain_tensors_skip_the_adapter(torch, torch_device, rng, op, dtype, monkeypatch):
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip("needs PyTorch 2.10")
    operands = op.operands(rng, dtype, (2,), 3)
    ms.det(torch_device.put(np.eye(2)))  # The first call on a tensor registers torch.
    monkeypatch.delattr(_native, "run")
    op.verify(torch_device.call(op, *operands), operands)


@pytest.mark.parametrize("name", ["inv", "eigvalsh"])
def test_a_gradient_costs_no_second_native_call(torch, name, monkeypatch):
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip("needs PyTorch 2.10")
    entries = []
    for entry in ("run", "run_if_plain", "dry_run"):
        native = getattr(_native, entry)
        monkeypatch.setattr(_native, entry, lambda *xs, f=native: entries.append(f) or f(*xs))
    assert getattr(ms, name)(torch.eye(2, requires_grad=True)).requires_grad
    assert len(entries) == 1
    with pytest.raises(ValueError, match=f"^{name}: a has shape"):
        getattr(ms, name)(torch.ones(2, 3, requires_grad=True))


def dual(torch, a):
    with torch.autograd.forward_ad.dual_level():
        return ms.inv(torch.autograd.forward_ad.make_dual(a, a))


def misaligned(torch, a):
    return ms.inv(torch.frombuffer(bytearray(b"?" * 33), dtype=a.dtype, offset=1).view(2, 2))


TRAPS = {
    "conjugated": lambda torch, a: ms.inv((a * 1j).mH),
    "negated": lambda torch, a: ms.inv((a * 1j).conj().imag),
    "misaligned": misaligned,
    "zero_slice": lambda torch, a: ms.det(torch._efficientzerotensor(3, 2, device=a.device)[1:]),
    "empty": lambda torch, a: ms.matmul(a[:, :0], a[:0]),
    "empty_result": lambda torch, a: ms.matmul(a[:0], a),
    "offset": lambda torch, a: ms.inv(a[1:, 1:]),
    "bfloat16": lambda torch, a: ms.inv(a.bfloat16()),
    "no_axes": lambda torch, a: ms.matmul(a[0], a[1]),
    "33_axes": lambda torch, a: ms.inv(a[(None,) * 31]),
    "mixed_types": lambda torch, a: ms.matmul(a.float(), a),
    "int32": lambda torch, a: ms.inv(a.int()),
    "ndarray": lambda torch, a: ms.matmul(a, np.eye(2)),
    "float_pivots": lambda torch, a: ms.lu_solve(a, a[0], a),
    "complex_rtol": lambda torch, a: ms.pinv(a * 1j, rtol=a[0, 0] * 1j),
    "sparse": lambda torch, a: ms.inv(a.to_sparse()),
    "csr": lambda torch, a: ms.inv(a.to_sparse_csr()),
    "nested": lambda torch, a: ms.inv(torch.nested.nested_tensor([a, a])),
    "meta": lambda torch, a: ms.matmul(a, a.to("meta")),
    "vmap": lambda torch, a: torch.vmap(ms.inv)(a[None]),
    "functionalize": lambda torch, a: torch.func.functionalize(ms.inv)(a),
    "dual": dual,
    "requires_grad": lambda torch, a: ms.matmul(a, a.clone().requires_grad_()),
    "conjugated_out": lambda torch, a: ms.inv(a * 1j, out=(a * 1j).conj()),
    "inference_out": lambda torch, a: ms.inv(a, out=torch.inference_mode()(a.clone)()),
    "singular": lambda torch, a: ms.inv(torch.stack([a, 0 * a])),
    "out_of_memory": lambda torch, a: ms.inv(a.expand(2**50, 2, 2)),
    "unaddressable": lambda torch, a: ms.inv(a.expand(2**60, 2, 2)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("trap", TRAPS)
def test_the_native_path_agrees_with_the_adapter(torch, torch_device, trap, monkeypatch):
    def outcome():
        try:
            result = TRAPS[trap](torch, a)
        except (TypeError, ValueError, RuntimeError, MemoryError) as error:
            return type(error), str(error), repr(getattr(error, "status", None))
        return result.dtype, result.device, result.stride(), result.tolist()

    a = torch_device.put(np.array([[2.0, 1], [0, 4]]))
    ms.det(a)
    native = outcome()
    monkeypatch.setattr(_native, "run_if_plain", lambda *arguments: None)
    np.testing.assert_equal(native, outcome())


def test_results_and_statuses_are_ordinary_tensors(torch, torch_device):
    a = torch_device.put(np.array([[[2.0]], [[0.0]]]))
    with torch.device("meta"):  # A default device must not capture them.
        with pytest.raises(ms.LinAlgError) as failure:
            ms.inv(a)
        result, status = ms.with_status.inv(a)
    assert failure.value.status.tolist() == status.tolist() == [0, 1]
    for tensor in (result, status, failure.value.status):
        assert tensor.device == a.device
        assert tensor.resize_(1000).numel() == 1000


@pytest.mark.once
@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("order", ["torch, matstack", "matstack, torch"])
def test_either_import_order(order):
    """Torch puts its own BLAS and OpenMP in the global symbol table."""
    code = """
        a = torch.eye(100, dtype=torch.float64).repeat(4, 1, 1) + 0.01
        print(torch.allclose(matstack.inv(a), torch.linalg.inv(a)))
    """
    assert run_python(code, imports=f"import {order}\n") == "True"
