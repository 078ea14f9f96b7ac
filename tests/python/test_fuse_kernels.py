"""The CUDA kernels that fused functions generate: under NVRTC, on the host, and on a GPU."""

import threading

import numpy as np
import pytest

import matstack as ms
from support import chains
from support.chains import assert_agree, assert_fuses
from support.checks import assert_same_bits
from support.devices import CAPTURE_MODE, NumpyDevice
from support.generated_kernels import compile_for_gpu, emulated_gpu
from support.processes import run_python

pytestmark = [pytest.mark.exhaustive, pytest.mark.once]

# A prime, which leaves the last warp and the last block part empty.
COUNT = 163


def by_rounds(state, z, *model):
    return ms.scan(chains.kalman_round, state, z, *model, check=False)


# The chain, its inputs, its type, more options for those, and whether a thread takes a member.
CASES = {
    "kalman": (chains.kalman, chains.tracks, "f4", {"n": 6}, True),
    "complex kalman": (chains.kalman, chains.tracks, "c16", {"n": 4}, True),
    "large kalman": (chains.kalman, chains.tracks, "f8", {"n": 13}, False),
    "larger kalman": (chains.kalman, chains.tracks, "f4", {"n": 20}, False),
    "regression": (chains.regression, chains.samples, "f8", {}, True),
    "stress": (chains.stress, chains.deformations, "f4", {}, True),
}


@pytest.mark.parametrize("case", CASES)
def test_a_kernel_compiles_and_is_right_on_the_host(rng, case):
    chain, make, dtype, options, takes_a_thread = CASES[case]
    arguments = make(rng, COUNT, np.dtype(dtype), **options)
    with emulated_gpu() as kernels:
        assert_fuses(NumpyDevice(), chain, *arguments)
    ((source, team_size),) = kernels
    assert (team_size == 1) == takes_a_thread
    # The oldest card has no asynchronous copies.
    assert compile_for_gpu(source, "sm_75" if case == "kalman" else "sm_90")


@pytest.mark.parametrize("n", [4, 12])
def test_a_scan_with_strides_and_a_failure_is_right_on_the_host(rng, n):
    (x, p), z, *model = chains.journeys(rng, 37, np.dtype("f8"), n, rounds=3)
    p[5] *= -100
    arguments = ((x, np.asfortranarray(p)), z, *model)
    expected, expected_status = ms.with_status.scan(chains.kalman_round, *arguments)
    with emulated_gpu() as kernels:
        result, status = ms.with_status.scan(chains.kalman_round, *arguments)
    assert np.flatnonzero(status).tolist() == [5]
    np.testing.assert_array_equal(status, expected_status)
    assert_agree(result, expected, 3000)
    assert compile_for_gpu(kernels[0][0])


def every_kind_of_step(a, b):
    gram = a.mT @ a
    factors = ms.lu_factor(gram)
    return (
        *(ms.lu_solve(*factors, b), ms.inv(gram), ms.solve(gram, b), ms.cholesky(gram)),
        *(ms.solve_triangular(gram, b, upper=True), ms.cholesky_solve(gram, b), abs(ms.qr(a).R)),
        *(ms.svdvals(a), ms.pinv(a), ms.lstsq(a, b, full_rank=True).solution, ms.cond(a)),
        *(ms.polar(a).U, ms.eigvalsh(gram), abs(ms.eigvals(a)).sum(-1)),
    )


def test_every_kind_of_step_is_right_on_the_host(rng):
    a = rng.uniform(-0.5, 0.5, (9, 5, 5)) + 3 * np.eye(5)
    with emulated_gpu() as kernels:
        assert_fuses(NumpyDevice(), every_kind_of_step, a, a[..., :2], ulps=10_000)
    assert compile_for_gpu(kernels[0][0])


def exponentials(a, b):
    return ms.expm(a), ms.logm(a.mT @ a, hermitian=True), ms.matrix_norm(b, ord=2)


def powers(a, b):
    return ms.fractional_matrix_power(a, 0.3), ms.matrix_norm(b)


def schur_forms(a, b):
    return ms.solve_sylvester(a, b.mT @ b, b), ms.schur(a).T.diagonal(0, -2, -1).sum(-1)


def pivots(a, b):
    gram = a.mT @ a
    factors = abs(ms.qr_pivoted(a).R), ms.cholesky_pivoted(gram).L, ms.lu_factor(b).lu
    return *factors, ms.cholesky_update(gram, b)


def bands(a, b):
    return (
        ms.solve_tridiagonal(*(a.diagonal(k, -2, -1) for k in (-1, 0, 1)), b),
        ms.solve_banded((a.mT @ a)[..., :3, :], b, below=2, above=0),
    )


# NVRTC takes minutes over one chain of them all.
@pytest.mark.parametrize("chain", [exponentials, powers, schur_forms, pivots, bands])
@pytest.mark.parametrize("n", [3, 5])
def test_the_steps_of_functions_and_pivots_are_right_on_the_host(rng, chain, n):
    a = rng.uniform(-0.5, 0.5, (9, n, n)) + 3 * np.eye(n)
    with emulated_gpu() as kernels:
        assert_fuses(NumpyDevice(), chain, a, a[..., :2], ulps=10_000)
    assert compile_for_gpu(kernels[0][0])


def test_no_name_of_the_users_reaches_the_source(rng):
    def chain(a):
        return ms.inv(a)

    chain.__name__ = '"); asm("trap;'
    with emulated_gpu() as kernels:
        ms.fuse(chain)(np.eye(2) + np.zeros((3, 2, 2)))
    assert "trap" not in kernels[0][0]
    assert "test_fuse" not in kernels[0][0]


@pytest.mark.cuda
@pytest.mark.parametrize("case", CASES)
def test_a_kernel_is_right_on_the_gpu(gpu, rng, case):
    chain, make, dtype, options, _ = CASES[case]
    assert_fuses(gpu, chain, *make(rng, 5003, np.dtype(dtype), **options), ulps=1000)


@pytest.mark.cuda
def test_a_new_thread_and_another_stream_get_the_same_bits(gpu, rng, torch):
    fused, arguments = ms.fuse(chains.kalman), gpu.put(chains.tracks(rng, 999, np.dtype("f8")))
    expected, found = gpu.get(fused(*arguments)), []

    def call():
        with torch.cuda.stream(torch.cuda.Stream()):
            found.append(gpu.get(fused(*arguments)))

    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
    assert_same_bits(found[0][1], expected[1])


@pytest.mark.cuda
def test_graph_capture_of_a_fused_call_and_a_scan(gpu, rng, torch):
    arguments = chains.journeys(rng, 999, np.dtype("f8"))
    state, z, *model = placed = gpu.put(arguments)
    fused, graph = ms.fuse(chains.kalman), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode=CAPTURE_MODE):
        captured = fused(*state, z[0], *model, check=False), by_rounds(*placed)
    z *= 2
    graph.replay()
    state, z, *model = arguments
    expected = chains.kalman(*state, 2 * z[0], *model), by_rounds(state, 2 * z, *model)
    assert_agree(gpu.get(captured), expected, 1000)


CACHED_CALL = """
import torch
print(ms.fuse(lambda a: a @ a + 1)(torch.ones(3, 2, 2, device="cuda")).sum().item())
"""


@pytest.mark.cuda
def test_the_disk_cache_is_used_and_mended(tmp_path):
    def call():
        assert run_python(CACHED_CALL, MATSTACK_CACHE_DIR=str(tmp_path)) == "36.0"
        (entry,) = (tmp_path / ms.__version__).iterdir()
        return entry, entry.stat().st_ino

    entry, first = call()
    assert call() == (entry, first)
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-9] + b"x" * 9)
    assert call() != (entry, first)
    assert entry.read_bytes() == whole
