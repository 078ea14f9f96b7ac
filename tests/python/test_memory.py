"""Input is read in place, and running out of memory is an exception like any other."""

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
