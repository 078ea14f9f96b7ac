"""The GPU's kernels and statuses that only some layouts and counts reach."""

import numpy as np
import pytest

import matstack as ms
from operations import BY_NAME
from support.matrices import gaussian

pytestmark = [pytest.mark.cuda, pytest.mark.once]


@pytest.mark.parametrize(
    "sides", [(64, 64, 64), (52, 36, 60), (128, 128, 128), (100, 4, 132), (68, 188, 72)], ids=str
)
def test_products_in_square_parts(gpu, rng, sides):
    (rows, depth, columns), dtype = sides, np.dtype("f4")
    a = gaussian(rng, (200, rows, depth + 4), dtype)
    b = gaussian(rng, (200, depth + 1, columns), dtype)
    # What lies just outside the factors must not reach the product.
    a[..., depth:] = b[:, depth:] = np.nan
    a, b = a[..., :depth], b[:, :depth]
    BY_NAME["matmul"].exercise(gpu, (a, b))
    out = gpu.put(np.zeros((200, rows + 1, columns + 4), dtype))
    ms.matmul(gpu.put(b).mT, gpu.put(a).mT, out=out[:, :rows, :columns].mT)
    found = gpu.get(out)
    np.testing.assert_allclose(found[:, :rows, :columns], a @ b, atol=1e-5 * depth)
    assert not found[:, rows:].any()
    assert not found[..., columns:].any()


@pytest.mark.parametrize("count", [1, 1023, 1024])
@pytest.mark.parametrize("n", [3, 40])
def test_a_checked_status_outlives_later_calls(gpu, count, n):
    a = np.tile(np.eye(n), (count, 1, 1))
    a[-1, 1, 1] = 0
    with pytest.raises(ms.LinAlgError, match=rf"1 of {count} .*\({count - 1},\)") as error:
        ms.inv(gpu.put(a))
    ms.inv(gpu.put(a + np.eye(n)))
    np.testing.assert_array_equal(gpu.get(error.value.status), [0] * (count - 1) + [2])
