"""Every way into the library takes any number of arrays.

The operation is tests/cpp/support/many_arrays.cpp, which a build with tests adds to the module.
"""

import numpy as np
import pytest

from matstack._dispatch import WITH_STATUS, run
from matstack._specs import SPECS

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif("reverse_ten" not in SPECS, reason="needs MATSTACK_BUILD_TESTS"),
]


def reverse(*arrays):
    results, status = run("reverse_ten", arrays, {}, check=WITH_STATUS, fields=lambda *each: each)
    return *results, status


@pytest.fixture
def arrays(rng):
    return [rng.standard_normal((4, i + 1, 12 - i), np.float32) for i in range(10)]


def assert_reversed(outputs, arrays):
    for found, expected in zip(outputs, [*arrays[::-1], np.zeros(4, np.int32)], strict=True):
        np.testing.assert_array_equal(np.asarray(found), expected, strict=True)


def test_ndarrays(arrays):
    assert_reversed(reverse(*arrays), arrays)


def test_the_last_input_is_promoted_and_named(arrays):
    promoted = [x.astype(float) for x in arrays]
    assert_reversed(reverse(*arrays[:9], promoted[9]), promoted)
    with pytest.raises(ValueError, match=r"reverse_ten: j has shape \(3, 10, 3\)"):
        reverse(*arrays[:9], arrays[9][:3])


def test_tensors_mapped_and_traced(torch, arrays):
    from torch.fx.experimental.proxy_tensor import make_fx

    tensors = [torch.from_numpy(x) for x in arrays]
    graph = make_fx(reverse, tracing_mode="symbolic")(*(x[:3] for x in tensors))
    for function in (reverse, torch.vmap(reverse), graph):
        assert_reversed(function(*tensors), arrays)


def test_jax_arrays_compiled_and_mapped(jax, arrays):
    assert_reversed(jax.jit(jax.vmap(reverse))(*arrays), arrays)


def test_dask_arrays(arrays):
    da = pytest.importorskip("dask.array")
    assert_reversed(reverse(*(da.from_array(x, (2, -1, -1)) for x in arrays)), arrays)
