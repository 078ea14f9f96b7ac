"""matvec and vectors=True give what a trailing axis of one would, for every kind of array."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME
from operations.operation import is_floating
from support.devices import arrays_in

NAMES = ["matmul-narrow", "solve", "solve-positive-definite", "lu_solve", "cholesky_solve", "lstsq"]
NAMES += ["solve_triangular", "solve_triangular-right"]
each_function = pytest.mark.parametrize("name", NAMES)


class Call:
    """As many vectors as each has elements, so that only the option can tell them from a matrix."""

    def __init__(self, name, rng, dtype=np.float64, n=4):
        self.op = op = BY_NAME[name]
        *others, b = op.operands(rng, dtype, (2, 1), n, second_batch=(n,), right_hand_sides=1)
        axis = -1 if op.options.get("left", True) else -2
        self.operands = (*others, b.squeeze(axis))
        self.expected = arrays_in(op(*others, b))[0].squeeze(axis)

    def __call__(self, *operands, **options):
        if self.op.function == "matmul":
            return ms.matvec(*operands, **options)
        return arrays_in(self.op(*operands, vectors=True, **options))[0]

    def verify(self, found):
        bound = 1e3 * np.finfo(self.expected.dtype).eps
        np.testing.assert_allclose(found, self.expected, rtol=bound, atol=bound, strict=True)


@pytest.mark.parametrize("n", [1, 4, 40])
@each_function
def test_arrays(device, rng, dtype, name, n):
    call = Call(name, rng, dtype, n)
    call.verify(device.call(call, *call.operands))


@each_function
def test_lists_and_out(rng, name):
    call = Call(name, rng)
    call.verify(call(*(x.tolist() for x in call.operands)))
    if call.op.takes_out:
        out = np.empty_like(call.expected)
        assert call(*call.operands, out=out) is out
        call.verify(out)


@each_function
def test_dask_and_fused_functions(rng, name):
    da = pytest.importorskip("dask.array")
    call = Call(name, rng)
    call.verify(call(*(da.from_array(x, 3) for x in call.operands)).compute())
    fused = ms.fuse(lambda *x: call(*x), ranks=(2, *[1] * (len(call.operands) - 1)))
    assert "passes: 1" in fused.explain(*call.operands)
    call.verify(fused(*call.operands))


@pytest.mark.once
@each_function
def test_jax(jax, rng, name):
    call = Call(name, rng)
    call.verify(np.asarray(jax.jit(call)(*call.operands)))
    mapped = jax.vmap(call, (*[None] * (len(call.operands) - 1), 0), 1)(*call.operands)
    call.verify(np.asarray(mapped).squeeze(2))


@pytest.mark.once
@each_function
def test_derivatives(torch, torch_device, rng, name):
    call = Call(name, rng, np.complex128)
    point = [torch_device.put(x).requires_grad_(is_floating(x)) for x in call.operands]
    call.verify(torch_device.get(call(*point)))
    torch.autograd.gradcheck(call, point, check_forward_ad=True, fast_mode=True)


def test_planes(rng):
    call = Call("solve", rng, np.complex128)
    real, imag = ms.planar.solve(*((x.real, x.imag) for x in call.operands), vectors=True)
    call.verify(real + 1j * imag)


def test_each_vector_has_a_status(device):
    a = np.array([np.eye(2), np.zeros((2, 2))])[:, None]
    _, status = device.call(ms.with_status.solve, a, np.ones((3, 2)), vectors=True)
    assert status.tolist() == [[0] * 3, [1] * 3]


def test_misuse(device):
    with pytest.raises(ValueError, match=r"^solve: b has shape \(3, 2\), expected \(\.\.\., 3\)"):
        device.call(ms.solve, np.eye(3), np.ones((3, 2)), vectors=True)
    with pytest.raises(ValueError, match=r"^matvec: v has shape \(3, 1\), expected \(\.\.\., 3\)"):
        device.call(ms.matvec, np.eye(3), np.ones((3, 1)))
    with pytest.raises(TypeError, match=r"^solve: vectors must be True or False, got 'no'"):
        ms.solve(np.eye(3), np.ones(3), vectors="no")
