"""ms.planar and ms.interleaved."""

import numpy as np
import pytest

import matstack as ms
from operations import OPERATIONS
from operations.operation import is_floating
from support import layouts
from support.checks import assert_inverts, real_type
from support.matrices import gaussian, rep

NAMES = ("matmul", "solve", "inv", "lu_factor", "lu_solve")
SUPPORTED = [op for op in OPERATIONS if op.function in NAMES]


def join(real, imag):
    assert (real.shape, real.dtype) == (imag.shape, imag.dtype)
    assert real.dtype.kind == "f"
    return real + 1j * imag


class Planar:
    module = ms.planar

    @staticmethod
    def encode(z, layout=np.copy):
        return layout(z.real.copy()), layout(z.imag.copy())

    @staticmethod
    def decode(pair):
        return join(*pair)


class Interleaved:
    module = ms.interleaved

    @staticmethod
    def encode(z, layout=np.copy):
        return layout(np.stack([z.real, z.imag], axis=-1))

    @staticmethod
    def decode(x):
        assert x.shape[-1] == 2
        return join(x[..., 0], x[..., 1])


@pytest.fixture(params=[Planar, Interleaved])
def form(request):
    return request.param


def exercise(device, form, op, operands, layout=np.copy):
    encoded = [form.encode(x, layout) if is_floating(x) else x for x in operands]
    result = device.call(getattr(form.module, op.function), *encoded, **op.options)
    if op.function == "lu_factor":
        op.verify(result._replace(lu=form.decode(result.lu)), operands)
    else:
        op.verify(form.decode(result), operands)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("op", SUPPORTED, ids=str)
def test_results(device, rng, form, op, dtype):
    for batch, n in [((), 2), ((0,), 3), ((2,), 0), ((2, 19), 4), ((19,), 13), ((2,), 40)]:
        exercise(device, form, op, op.operands(rng, dtype, batch, n))


@pytest.mark.parametrize("op", SUPPORTED, ids=str)
def test_layouts_and_broadcasting(device, rng, form, op):
    operands = op.operands(rng, np.complex64, (3, 1), 4, second_batch=(5,))
    for layout in layouts.FORWARD_LAYOUTS + layouts.NUMPY_LAYOUTS * (not device.is_cuda):
        print("layout:", layout.__name__)
        exercise(device, form, op, operands, layout)


def test_planes_with_different_strides(device, rng):
    a = gaussian(rng, (5, 3, 3), np.complex64)
    planes = layouts.transposed(a.real), layouts.padded(a.imag)
    assert_inverts(a, Planar.decode(device.call(ms.planar.inv, planes)))


def test_vectors(device, form):
    a, b = form.encode(rep(np.diag([1j, 2]), 2)), form.encode(np.array([1, 4j]))
    assert form.decode(device.call(form.module.solve, a, b)).tolist() == [[-1j, 2j]] * 2
    assert form.decode(device.call(form.module.matmul, a, b)).tolist() == [[1j, 8j]] * 2


def test_out(device, form):
    out = device.put(form.encode(np.zeros((2, 2), complex)))
    form.module.inv(device.put(form.encode(np.diag([1j, 2]))), out=out)
    assert form.decode(device.get(out)).tolist() == [[-1j, 0], [0, 0.5]]


def test_failure(device, form):
    a = form.encode(np.array([[[2j]], [[0]]]))
    with pytest.raises(ms.LinAlgError, match="inv") as caught:
        device.call(form.module.inv, a)
    assert caught.value.status.tolist() == [0, 1]
    inverse = form.decode(device.call(form.module.inv, a, check=False)).ravel()
    assert inverse[0] == -0.5j
    assert np.isnan(inverse[1])


@pytest.mark.parametrize(("given", "computed"), [("int64", "float64"), ("float16", "float32")])
def test_promotion(device, given, computed):
    a = np.array([[[0, 2]]], given)
    for inverse in (
        Planar.decode(device.call(ms.planar.inv, (a[..., 0], a[..., 1]))),
        Interleaved.decode(device.call(ms.interleaved.inv, a)),
    ):
        assert real_type(inverse.dtype) == computed
        assert inverse.tolist() == [[-0.5j]]


@pytest.mark.parametrize(
    ("function", "argument", "error"),
    [
        (ms.interleaved.inv, np.ones((3, 3, 3)), ValueError),
        (ms.interleaved.inv, np.ones((2, 2)), ValueError),
        (ms.interleaved.inv, np.ones((3, 3, 2), complex), TypeError),
        (ms.planar.inv, (np.eye(3), np.eye(4)), ValueError),
        (ms.planar.inv, (np.eye(3), 1j * np.eye(3)), TypeError),
        (ms.planar.inv, (np.eye(3),) * 3, (TypeError, ValueError)),
    ],
    ids=["last-axis", "no-matrix", "complex", "plane-shapes", "complex-plane", "three-planes"],
)
def test_misuse(device, function, argument, error):
    with pytest.raises(error, match="inv"):
        device.call(function, argument)
