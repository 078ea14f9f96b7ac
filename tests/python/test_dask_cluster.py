"""Dask arrays on a cluster of worker processes, which talk over loopback."""

import os
import signal

import numpy as np
import pytest

import matstack as ms

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
pytestmark = [pytest.mark.exhaustive, pytest.mark.once]

WORKERS = 2
MEMORY_LIMIT = 400 << 20
CHUNK_BYTES = 8 << 20
CHUNKS = 128


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        processes=True,
        memory_limit=MEMORY_LIMIT,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("workers")),
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def compute(client, *arrays):
    """Workers that run short of memory pause, and would be waited for without end."""
    return [future.result(timeout=300) for future in client.compute(list(arrays))]


def worker_ids(client):
    client.wait_for_workers(WORKERS, timeout=120)
    return set(client.run(os.getpid).values())


def larger_than_memory(*core):
    length = CHUNK_BYTES // (8 * np.prod(core))
    chunks = (length, *core)
    x = da.random.default_rng(0).random((CHUNKS * length, *core), chunks=chunks)
    assert x.nbytes > WORKERS * MEMORY_LIMIT
    return x


def test_a_stack_larger_than_the_workers_memory(client):
    before = worker_ids(client)
    a = larger_than_memory(8, 8) + 8 * np.eye(8)
    x = ms.solve(a, a.sum(-1, keepdims=True))
    error, count = compute(client, abs(x - 1).max(), (x > 0).sum())
    assert error < 1e-14
    assert count == x.size
    assert worker_ids(client) == before


def test_least_squares_on_a_matrix_larger_than_the_workers_memory(client):
    before = worker_ids(client)
    a = larger_than_memory(8)
    solution, rank = compute(client, *ms.lstsq(a, ms.matmul(a, np.arange(8.0))))
    np.testing.assert_allclose(solution, np.arange(8), atol=1e-11)
    assert rank == 8
    assert worker_ids(client) == before


def die_once(chunk, marker, block_id=None):
    """Ends the worker that first meets the middle chunk, along with the results that it holds."""
    if block_id[0] == 10 and not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return chunk


@pytest.mark.parametrize("shape", [(2000, 5, 3), (2000, 3)], ids=["stack", "tall"])
def test_a_worker_is_lost_midway(client, rng, tmp_path, shape):
    before, marker = worker_ids(client), tmp_path / "lost"
    a = rng.standard_normal(shape)
    u, s, vh = ms.svd(da.from_array(a, {0: 100}), full_matrices=False)
    u = u.map_blocks(die_once, marker, meta=np.empty((0,) * u.ndim))
    u, s, vh = compute(client, u, s, vh)
    assert int(marker.read_text()) in before
    np.testing.assert_allclose(u * s[..., None, :] @ vh, a, atol=1e-12)
    assert abs(u.mT @ u - np.eye(3)).max() < 1e-13


def test_a_failure_travels_back_with_its_status(client):
    a = da.from_array(np.array([1.0, 2, 4, 0]).reshape(4, 1, 1), 2)
    with pytest.raises(ms.LinAlgError, match=r"starts at \(2,\)") as failure:
        compute(client, ms.inv(a))
    assert failure.value.status.tolist() == [0, 1]
