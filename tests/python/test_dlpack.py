"""CPU arrays of libraries that matstack knows only through DLPack."""

import gc
import tracemalloc

import numpy as np
import pytest

import matstack as ms
from operations import FUNCTIONS
from support.devices import Device

pytestmark = pytest.mark.once


class DlpackDevice(Device):
    def __init__(self, library):
        self.library = library
        self.kind = type(library.zeros(1))

    def _put(self, value):
        return self.library.from_dlpack(value.copy()) if isinstance(value, np.ndarray) else value

    def _get(self, value):
        assert type(value) is self.kind
        return np.from_dlpack(value)


@pytest.fixture(params=["array_api_strict", "paddle"])
def foreign(request):
    return DlpackDevice(pytest.importorskip(request.param))


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_arrays_give_arrays(foreign, rng, op, dtype):
    for batch in [(), (0,), (2, 3)]:
        op.exercise(foreign, op.operands(rng, dtype, batch, 3))


def test_nothing_is_copied_in_or_out(foreign):
    a = foreign.put(np.tile([[1.0, 2], [0, 1]], (1 << 16, 1, 1))).mT
    tracemalloc.start()
    try:
        inverse = ms.inv(a, check=False)
        gc.collect()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    # NumPy reports its memory to tracemalloc. A copy on the way out would have freed it.
    size = foreign.get(inverse).nbytes
    assert size <= kept <= peak < 1.5 * size
    assert (foreign.get(inverse) == [[1, 0], [-2, 1]]).all()


def test_promotion_lists_out_and_complex_as_reals(foreign):
    x = foreign.call(ms.solve, np.array([[0, 2], [4, 0]]), [2j, 4])
    assert (x.dtype, x.tolist()) == (np.complex128, [1, 1j])
    out = foreign.put(np.zeros((1, 1)))
    assert ms.inv(foreign.put(np.array([[4.0]])), out=out) is out
    assert foreign.get(out).item() == 0.25
    real, imag = foreign.call(ms.planar.inv, (np.zeros((1, 1)), np.full((1, 1), 2.0)))
    assert (real.item(), imag.item()) == (0, -0.5)
    assert foreign.call(ms.interleaved.inv, np.array([[[0.0, 2]]])).tolist() == [[[0, -0.5]]]


def test_failures_and_misuse(foreign):
    a = foreign.put(np.array([[[2.0]], [[0.0]]]))
    with pytest.raises(ms.LinAlgError) as failure:
        ms.inv(a)
    assert foreign.get(failure.value.status).tolist() == [0, 1]
    assert foreign.get(ms.with_status.inv(a)[1]).tolist() == [0, 1]
    with pytest.raises(TypeError, match=r"solve: b: expected a .* like the others, got numpy"):
        ms.solve(a, np.ones(1))


def test_a_gradient_of_paddle_is_not_silently_dropped():
    paddle = pytest.importorskip("paddle")
    with pytest.raises(TypeError, match=r"inv: a: .*grad"):
        ms.inv(paddle.to_tensor([[2.0]], stop_gradient=False))


class ExportOnly:
    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def test_a_library_that_only_exports_gets_numpy_arrays():
    inverse = ms.inv(ExportOnly(np.array([[4.0]])))
    assert (type(inverse), inverse.item()) == (np.ndarray, 0.25)
