"""Input is read in place, nothing leaks, and running out of memory is an ordinary exception."""

from pathlib import Path

import numpy as np
import pytest

import matstack as ms
from support.layouts import sliding
from support.processes import run_python

# 256 MiB if it were dense.
STACK = "sliding(np.random.default_rng(0).standard_normal(4000).view(complex), (128, 128), 32)"
ALLOWANCE = 64 * 2**20


@pytest.mark.once
@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_cpu_input_is_not_copied(library):
    pytest.importorskip(library)
    status = Path("/proc/self/status")
    if not status.exists() or "VmHWM" not in status.read_text():
        pytest.skip("the system does not report peak memory")
    code = f"""
        import re
        from support.layouts import sliding

        def peak():
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("{status}").read())[1])

        a = {STACK}
        pairs = a[..., None].view(float)
        adjoint = a.mT
        if "{library}" == "torch":
            import torch
            a, pairs = torch.from_numpy(a), torch.from_numpy(pairs)
            adjoint = a.mH
        ms.set_num_threads(2)
        ms.det(a[0])
        before = peak()
        ms.det(a)
        ms.solve(a[0, 0], a[..., :1])
        ms.matmul(adjoint, a[0, 0, 0])
        ms.interleaved.solve(pairs, pairs[0, 0, 0])
        print(peak() - before)
    """
    assert int(run_python(code)) < ALLOWANCE


@pytest.mark.cuda
def test_gpu_input_is_not_copied(torch, gpu, rng):
    a = gpu.put(sliding(rng.standard_normal(4000).view(complex), (128, 128), 32))
    pairs = torch.view_as_real(a)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    ms.det(a)
    ms.solve(a[0, 0], a[..., :1])
    ms.matmul(a.mH, a[0, 0, 0])
    ms.interleaved.solve(pairs, pairs[0, 0, 0])
    assert 0 < torch.cuda.max_memory_allocated() - before < ALLOWANCE
    assert torch.cuda.memory_allocated() <= before


def test_a_result_too_large_for_memory(device):
    error = (MemoryError, device.torch.OutOfMemoryError) if device.is_cuda else MemoryError
    a = device.put(np.broadcast_to(2 * np.eye(4), (2**45, 4, 4)))
    with pytest.raises(error):
        ms.inv(a)
    assert np.all(device.get(ms.inv(a[:3])) == np.eye(4) / 2)


def test_a_broadcast_too_large_to_count(device):
    a = device.put(np.broadcast_to(np.eye(2), (2**32, 1, 2, 2)))
    with pytest.raises((MemoryError, ValueError)):
        ms.matmul(a, a[:, 0])


@pytest.mark.once
def test_scratch_too_large_for_memory():
    code = """
        try:
            ms.det(np.broadcast_to(1.0, (2**24, 2**24)))
        except MemoryError:
            print(ms.det(2 * np.eye(40)) == 2.0**40)
    """
    assert run_python(code) == "True"


@pytest.mark.once
def test_memory_that_runs_out_at_any_point_of_a_call():
    """The limit rises in steps, so results, scratch and threads' stacks each fail in turn."""
    code = """
        import resource

        def address_space():
            return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()

        a = np.tile(2 * np.eye(64), (64, 1, 1))
        unlimited = resource.getrlimit(resource.RLIMIT_AS)
        ms.set_num_threads(4)
        outcomes = []
        for room in range(0, 24 << 20, 1 << 19):
            resource.setrlimit(resource.RLIMIT_AS, (address_space() + room, unlimited[1]))
            try:
                s = ms.svd(a).S
            except MemoryError:
                s = None
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
            outcomes.append("no memory" if s is None else "right" if np.all(s == 2) else "wrong")
        print(outcomes[0], outcomes[-1], "wrong" in outcomes, sep=", ")
    """
    assert run_python(code) == "no memory, right, False"


@pytest.mark.once
@pytest.mark.cuda
def test_gpu_memory_that_runs_out_at_any_point_of_a_call():
    """In a process of its own, since the limit is the allocator's."""
    code = """
        import torch

        total = torch.cuda.get_device_properties(0).total_memory
        for count, n in (400_000, 4), (1000, 64), (2, 1100):
            a = 2 * torch.eye(n, device="cuda").repeat(count, 1, 1)
            outcomes = []
            for room in [0, *(2**power for power in range(21, 32))]:
                torch.cuda.empty_cache()
                before = torch.cuda.memory_allocated()
                limit = torch.cuda.memory_reserved() + room
                torch.cuda.set_per_process_memory_fraction(min(1.0, limit / total))
                try:
                    s = ms.svd(a).S
                except MemoryError:
                    s = None
                torch.cuda.set_per_process_memory_fraction(1.0)
                outcomes.append(None if s is None else bool(((s - 2).abs() < 1e-3).all()))
                del s
                assert torch.cuda.memory_allocated() == before
            print(outcomes[0], outcomes[-1], False in outcomes)
            del a
    """
    assert run_python(code).splitlines() == ["None True False"] * 3


@pytest.mark.once
@pytest.mark.parametrize("where", ["numpy", "cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_memory_is_flat_over_100_000_calls(where):
    pytest.importorskip("numpy" if where == "numpy" else "torch")
    code = f"""
        import ctypes, gc, sys

        class Mallinfo(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_size_t * 10)]

        mallinfo = ctypes.CDLL(None).mallinfo2
        mallinfo.restype = Mallinfo

        def in_use():
            gc.collect()
            counts = mallinfo().counts
            on_gpu = torch.cuda.memory_allocated() if "{where}" == "cuda" else 0
            references = sum(map(sys.getrefcount, arrays))
            return np.array([counts[4] + counts[7] + on_gpu, sys.getallocatedblocks(), references])

        def raises(error, function, *arguments):
            try:
                function(*arguments)
            except error:
                return
            raise AssertionError("nothing was raised")

        def ten_calls():
            ms.solve(a, a)
            ms.svd(a)
            ms.with_status.eigh(a)
            ms.inv(a, out=out)
            ms.matmul(a, a, out=a)
            ms.det(integers)
            ms.cholesky(larger, check=False)
            raises(ms.LinAlgError, ms.inv, zeros)
            raises(ValueError, ms.solve, a, larger)
            raises(TypeError, ms.matrix_power, a, "two")

        arrays = [np.tile(np.eye(3), (2, 1, 1)), np.empty((2, 3, 3)), np.zeros((2, 3, 3))]
        arrays += [np.eye(3, dtype=int), np.eye(40)]
        if "{where}" != "numpy":
            import torch
            arrays = [torch.tensor(x, device="{where}") for x in arrays]
        a, out, zeros, integers, larger = arrays
        readings = []
        for rounds in 500, 5_000, 5_000:
            for _ in range(rounds):
                ten_calls()
            readings.append(in_use())
        # One of the interpreter's own tables may grow once, but a leak shows in both halves.
        print(*np.diff(readings, axis=0).min(0))
    """
    heap_bytes, objects, references = map(int, run_python(code).split())
    # The least leak in one of the ten would be 5,000 objects, or 160,000 bytes.
    assert heap_bytes < 100_000
    assert objects < 2000
    assert references == 0
