"""MAGMA, through PyTorch and through its own library."""

import ctypes
import functools
from pathlib import Path

import torch
from torch import Tensor

from .cells import DEVICE, Cell, Record, make_inputs, timed


def time_torch_magma(cell: Cell) -> Record:
    torch.backends.cuda.preferred_linalg_library("magma")
    call = functools.partial(getattr(torch.linalg, cell.op + "_ex"), *make_inputs(cell))
    record = timed(cell, call, lambda: call()[:-1], 3)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        call()
        torch.cuda.synchronize()
    events = [e for e in profile.key_averages() if e.device_type.name == "CUDA"]
    foreign = [e for e in events if "at::" not in e.key and not e.key.startswith("Mem")]
    scale = 1e3 / len(make_inputs(cell)[0])
    record["kernels"] = [(e.key[:80], e.device_time_total * scale) for e in foreign]
    if not any(mark in e.key for e in foreign for mark in ("magma", "smallsq", "_kernel_batched")):
        record["error"] = "no kernel of MAGMA's ran"
    record["kernels_ns"] = sum(e.device_time_total for e in foreign) * scale
    return record


@functools.cache
def open_magma(path: Path) -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    """The library, and a queue on the default stream."""
    library, queue = ctypes.CDLL(str(path.resolve())), ctypes.c_void_p()
    library.magma_init()
    library.magma_queue_create_from_cuda_internal(
        0, None, None, None, ctypes.byref(queue), b"", b"", 0
    )
    return library, queue


def time_direct_magma(cell: Cell, path: Path) -> Record:
    """The routines that MAGMA's gesv, potrf and gesvj drivers choose for small matrices."""
    inputs, n = make_inputs(cell), cell.n
    library, queue = open_magma(path)
    count = len(inputs[0])
    work = [x.mT.clone(memory_format=torch.contiguous_format) for x in inputs]
    a, b = work[0], work[-1]
    u, v = torch.empty_like(a), torch.empty_like(a)
    values = torch.empty(count, n, dtype=a.real.dtype, device=DEVICE)
    pivots = torch.empty(count, n, dtype=torch.int32, device=DEVICE)
    info = torch.zeros(count, dtype=torch.int32, device=DEVICE)

    def each(x: Tensor) -> Tensor:
        return x.data_ptr() + x.stride(0) * x.itemsize * torch.arange(count, device=DEVICE)

    lower, vectors = 122, 302
    name, arguments = {
        "solve": ("gesv_batched_small", [n, 1, each(a), n, each(pivots), each(b), n]),
        "cholesky": ("potrf_lpout_batched", [lower, n, each(a), 0, 0, n, 0]),
        "svd": (
            "gesvj_batched_small_sm",
            [vectors, vectors, n, n, each(a), n, each(values), each(u), n, each(v), n],
        ),
    }[cell.op]
    letter = {"float32": "s", "float64": "d", "complex64": "c"}[cell.dtype]
    raw = [
        ctypes.c_void_p(x.data_ptr()) if isinstance(x, Tensor) else x for x in [*arguments, info]
    ]

    def prepare() -> None:
        for target, source in zip(work, inputs, strict=True):
            target.copy_(source.mT)

    def call() -> None:
        if status := getattr(library, f"magma_{letter}{name}")(*raw, count, queue):
            raise RuntimeError(f"MAGMA refused with {status}")

    def answer() -> list[Tensor]:
        call()
        parts = {"solve": [b.mT], "cholesky": [a.mT.tril()], "svd": [u.mT, values, v.conj()]}
        return parts[cell.op]

    return timed(cell, call, answer, 3, prepare)
