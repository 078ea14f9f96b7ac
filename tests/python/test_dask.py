"""Dask arrays, on Dask's schedulers within this process."""

import numpy as np
import pytest

import matstack as ms
from matstack import _native
from matstack._specs import SPECS
from operations import FUNCTIONS, OPERATIONS
from support.checks import assert_same_bits
from support.devices import Device, arrays_in, map_arrays
from support.matrices import gaussian

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
pytestmark = pytest.mark.once

TALL = [
    op
    for op in OPERATIONS
    if op.rectangular and SPECS[op.function].reduces_tall and op.variant != "complete"
    if op.function != "svd" or op.options.get("full_matrices") is False
]


class DaskDevice(Device):
    def __init__(self, chunks):
        self.chunks = chunks

    def _put(self, value):
        return da.from_array(value, self.chunks(value)) if isinstance(value, np.ndarray) else value

    def _get(self, value):
        """Also checks what the array promised before it was computed."""
        assert isinstance(value, da.Array)
        result = np.asarray(value.compute(scheduler="sync"))
        assert (result.dtype, result.shape) == (value.dtype, value.shape)
        return result


def rows(*heights):
    return DaskDevice(lambda x: {x.ndim - 2: heights})


BY_BATCH = DaskDevice(lambda x: {0: 2} if x.ndim > 2 else -1)
EVERY_AXIS = DaskDevice(lambda x: 2)


@pytest.fixture
def tasks(monkeypatch):
    """The threads and the inputs' shapes of each native call."""
    calls, native = [], _native.run

    def run(function, inputs, options, report, out, adapter):
        calls.append((adapter.threads, [x.owner.shape for x in inputs]))
        return native(function, inputs, options, report, out, adapter)

    monkeypatch.setattr(_native, "run", run)
    return calls


@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_chunks_of_the_batch(rng, op, tasks):
    dtype = np.float32 if op.real_only else np.complex64
    operands = op.operands(rng, dtype, (5, 2), 3)
    lazy = op(*BY_BATCH.put(operands))
    assert not tasks
    assert all(x.chunks[:2] == ((2, 2, 1), (2,)) for x in arrays_in(lazy))
    dask.compute(lazy, scheduler="sync")
    assert [threads for threads, _ in tasks] == [1, 1, 1]
    op.verify(BY_BATCH.get(lazy), operands)


@pytest.mark.parametrize("batch", [(), (0,), (3,)], ids=str)
@pytest.mark.parametrize("op", FUNCTIONS, ids=str)
def test_matrices_that_are_split_are_joined(rng, op, batch):
    op.exercise(EVERY_AXIS, op.operands(rng, np.float64, batch, 3))


def test_broadcasting_vectors_promotion_and_numpy_operands(rng):
    a = gaussian(rng, (4, 1, 3, 3), np.float32)
    for b in (gaussian(rng, (5, 3, 2), np.complex128), np.arange(3)):
        for operands in (BY_BATCH.put((a, b)), (BY_BATCH.put(a), b), (a, BY_BATCH.put(b))):
            for function in (ms.solve, ms.matmul):
                np.testing.assert_allclose(BY_BATCH.get(function(*operands)), function(a, b))
    lu, pivots = ms.lu_factor(BY_BATCH.put(a))
    x = ms.lu_solve(lu, pivots.astype(np.int64), [1.0, 2, 3])
    np.testing.assert_allclose(BY_BATCH.get(x), ms.solve(a, [1.0, 2, 3]), rtol=1e-3)
    rtol = np.array([0, 0.5, 2])
    assert_same_bits(BY_BATCH.call(ms.matrix_rank, a, rtol=rtol), ms.matrix_rank(a, rtol=rtol))


def test_complex_as_reals(rng):
    pairs = gaussian(rng, (5, 3, 3, 2), np.float64)
    planes = pairs[..., 0], pairs[..., 1]
    np.testing.assert_allclose(BY_BATCH.call(ms.interleaved.inv, pairs), ms.interleaved.inv(pairs))
    np.testing.assert_allclose(BY_BATCH.call(ms.planar.inv, planes), ms.planar.inv(planes))


def test_options_are_part_of_the_name(rng):
    a = BY_BATCH.put(gaussian(rng, (4, 3, 3), np.float64))
    assert ms.eigvalsh(a).name == ms.eigvalsh(a).name != ms.eigvalsh(a, upper=True).name


def test_failures_are_raised_on_compute():
    a = BY_BATCH.put(np.array([1.0, 2, 4, 0, 8]).reshape(5, 1, 1))
    lazy = ms.inv(a)
    assert lazy[:2].compute().ravel().tolist() == [1, 0.5]
    with pytest.raises(
        ms.LinAlgError, match=r"inv: 1 of 2 .* \(1,\).* starts at \(2,\)"
    ) as failure:
        lazy.compute()
    assert failure.value.status.tolist() == [0, 1]
    inverse, status = BY_BATCH.get(ms.with_status.inv(a))
    assert status.tolist() == [0, 0, 0, 1, 0]
    np.testing.assert_equal(inverse.ravel(), [1, 0.5, 0.25, np.nan, 0.125])
    np.testing.assert_equal(BY_BATCH.get(ms.inv(a, check=False)), inverse)


def test_a_batch_of_unknown_size():
    a = BY_BATCH.put(np.array([1.0, 2, 4, 0, 8]).reshape(5, 1, 1))
    chosen = a[ms.det(a) != 0]
    assert ms.solve(chosen, [8.0]).compute().ravel().tolist() == [8, 4, 2, 1]
    assert ms.solve(chosen, chosen).compute().ravel().tolist() == [1, 1, 1, 1]
    with pytest.raises(ms.LinAlgError, match=r"chunk \(1,\)"):
        ms.inv(a[ms.det(a) != 1]).compute()


def test_misuse_is_refused_before_anything_is_computed():
    a = da.ones((6, 3, 2), chunks=2)
    for error, message, call in [
        (ValueError, r"inv: a .*\(6, 3, 2\).*square", lambda: ms.inv(a)),
        (ValueError, r"lstsq: .*b", lambda: ms.lstsq(a, a[:5])),
        (ValueError, "qr: mode", lambda: ms.qr(a, mode="raw")),
        (ValueError, "qr: a .*compute_chunk_sizes", lambda: ms.qr(a[0][a[0, :, 0] > 0])),
        (TypeError, "svdvals: out", lambda: ms.svdvals(a, out=da.ones((6, 2)))),
        (TypeError, "svd: a: .*object", lambda: ms.svd(a.astype(object))),
        (TypeError, "svd: a: .*mask", lambda: ms.svd(da.ma.masked_less(a, 0))),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("batch", [(), (2,)], ids=str)
@pytest.mark.parametrize("op", TALL, ids=str)
def test_tall_matrices_are_never_gathered(rng, op, batch, tasks):
    # Some chunks are shorter than the matrix is wide, and the triangles need two more rounds.
    heights = (1, 0, 7, *[4] * 18, 30, 2)
    for kind, dtype in zip(op.kinds, [np.float64, np.complex64] * len(op.kinds), strict=False):
        operands = op.operands(rng, dtype, batch, sum(heights), 3, kind=kind)
        lazy = op(*rows(*heights).put(operands))
        computed = iter(dask.compute(*arrays_in(lazy), scheduler="sync"))
        op.verify(map_arrays(lambda _: np.asarray(next(computed)), lazy), operands)  # noqa: B023
    assert max(shapes[0][-2] for _, shapes in tasks) == 32


def test_tall_least_squares_with_other_chunks_a_vector_and_broadcasting(rng):
    a, x = gaussian(rng, (60, 4), np.complex128), gaussian(rng, (5, 4, 3), np.complex128)
    lazy = da.from_array(a, (7, 2))
    solution, rank = ms.lstsq(lazy, da.from_array(a @ x, (2, 25, 2)))
    np.testing.assert_allclose(solution.compute(), x)
    assert rank.compute().tolist() == [4] * 5
    np.testing.assert_allclose(ms.lstsq(lazy, a @ x[0, :, 0]).solution.compute(), x[0, :, 0])


def test_the_default_cutoff_of_a_tall_matrix_counts_all_its_rows():
    a = np.eye(1000, 2) * [1, 1e-14]
    assert ms.matrix_rank(da.from_array(a, 100)).compute() == ms.matrix_rank(a) == 1
    assert ms.matrix_rank(da.from_array(a, 100), rtol=np.array(1e-15)).compute() == 2


def test_a_tall_matrix_that_fails_spoils_only_itself(rng):
    a = gaussian(rng, (2, 40, 3), np.float64)
    a[1, 33, 1] = np.inf
    device = rows(10, 10, 20)
    (u, s, _), status = device.call(ms.with_status.svd, a, full_matrices=False)
    assert status.tolist() == [0, -2]
    assert np.isnan(u[1]).all()
    np.testing.assert_allclose(s[0], ms.svdvals(a[0]))
    with pytest.raises(ms.LinAlgError, match=r"lstsq: 1 of 2.*non-finite"):
        device.call(ms.lstsq, a, a)
