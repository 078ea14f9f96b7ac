"""A DataArray in gives DataArrays out."""

import numpy as np
import pytest

import matstack as ms
from operations import FUNCTIONS

xr = pytest.importorskip("xarray")
pytestmark = pytest.mark.once


@pytest.fixture
def a(rng):
    coordinates = {"time": [1, 2], "row": list("abc"), "col": list("xyz"), "hot": ("time", [0, 1])}
    values = rng.standard_normal((2, 4, 3, 3))
    return xr.DataArray(values, dims=("time", "site", "row", "col"), coords=coordinates)


@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_every_function_labels_its_results(rng, op):
    operands = op.operands(rng, np.float64, (5,), 3)
    labelled = [xr.DataArray(x, dims=("time", "i", "j")[: x.ndim]) for x in operands]
    found, plain = op(*labelled), op(*operands)
    if isinstance(plain, tuple):
        assert type(found) is type(plain)
    else:
        found, plain = [found], [plain]
    for ours, theirs in zip(found, plain, strict=True):
        assert ours.dims[0] == "time"
        assert len(set(ours.dims)) == ours.ndim
        np.testing.assert_array_equal(ours.data, theirs, strict=True)


def test_the_labels_follow_the_algebra(a):
    inverse = ms.inv(a)
    assert inverse.dims == ("time", "site", "col", "row")
    xr.testing.assert_identical(inverse.coords.to_dataset(), a.coords.to_dataset())
    u, s, vh = ms.svd(a)
    xr.testing.assert_allclose(xr.dot(u, s, vh, dim="mode"), a)
    assert ms.solve(a, a.isel(col=0), vectors=True).dims[2:] == ("col",)
    assert ms.matvec(a, a.isel(row=0)).dims[2:] == ("row",)
    assert ms.matrix_norm(a, keepdims=True).shape == (2, 4, 1, 1)
    assert ms.det(a).dims == ("time", "site")
    assert ms.matmul(a, inverse).dims[2:] == ("row", "row_2")
    assert ms.matmul(a, np.ones((3, 2))).dims[2:] == ("row", "dim_3")
    assert ms.matmul([1, 1, 1], a).dims[2:] == ("col",)
    assert ms.solve(a, a[0, 0, :, 0]).dims[2:] == ("col",)
    assert ms.solve_triangular(a, np.ones((2, 3)), upper=True, left=False).dims[2:] == (
        "dim_2",
        "row",
    )


def test_batches_are_matched_by_name(a, rng):
    b = xr.DataArray(rng.random((5, 4, 2, 3, 1)), dims=("case", "site", "time", "row", "side"))
    x = ms.solve(a, b)
    assert x.dims == ("time", "site", "case", "col", "side")
    np.testing.assert_allclose(xr.dot(a, x, dim="col").transpose(*b.dims), b)
    ranks = ms.matrix_rank(a, rtol=xr.DataArray([0, 1.0], dims="time"))
    assert ranks.data.tolist() == [[3] * 4, [0] * 4]


def test_labels_that_do_not_match(a):
    with pytest.raises(ValueError, match=r"solve: the batches' labels differ.*time"):
        ms.solve(a, a.assign_coords(time=[2, 1]))
    with pytest.raises(ValueError, match="solve: 'site' is in both a batch and a matrix"):
        ms.solve(a, a[0, :3, :, 0].T)
    with pytest.raises(ValueError, match="solve: an array has batch axes that no DataArray names"):
        ms.solve(a[0, 0], a.data)
    with pytest.raises(ValueError, match="inv: out has dimensions"):
        ms.inv(a, out=a.rename(time="when"))


def test_statuses_and_out(a):
    out = xr.zeros_like(a)
    assert ms.inv(a, out=out) is out
    np.testing.assert_array_equal(out, ms.inv(a.data))
    a[1, 2] = 0
    with pytest.raises(ms.LinAlgError) as caught:
        ms.inv(a)
    for status in (caught.value.status, ms.with_status.inv(a)[1]):
        assert status.sel(time=2).data.tolist() == [0, 0, 1, 0]


def test_chunks_stay_lazy(a):
    pytest.importorskip("dask.array")
    lazy = ms.inv(a.chunk(site=2))
    assert lazy.chunksizes["site"] == (2, 2)
    xr.testing.assert_allclose(lazy.compute(), ms.inv(a))
