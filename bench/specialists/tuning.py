"""Finds the fastest correct cuSolverDx kernel for each cell."""

import dataclasses
import json
import math
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from . import cusolverdx as dx
from .cells import DEVICE, Cell, Record, make_inputs, timed


def time_cusolverdx(cell: Cell, v: dx.Variant, cubin: Path, shared: int, least: int) -> Record:
    import cupy

    inputs = make_inputs(cell)
    a, b = inputs[0], inputs[-1]
    count = len(a)
    values = torch.empty(count, cell.n, dtype=a.real.dtype, device=DEVICE)
    pivots = torch.empty(count, cell.n, dtype=torch.int32, device=DEVICE)
    like = {"solve": [b], "lu_factor": [a, pivots], "qr": [a, a], "eigh": [values, a],
            "svd": [a, values, a]}.get(cell.op, [a])  # fmt: skip
    results = [torch.full_like(x, math.nan if x is not pivots else 0) for x in like]
    pointers = tuple(cupy.uint64(x.data_ptr()) for x in [a, b, *results, *results, *results][:5])
    kernel = cupy.RawModule(path=str(cubin)).get_function("run")
    kernel.max_dynamic_shared_size_bytes = shared

    def call() -> list[Tensor]:
        kernel((count // v.batch,), (v.threads,), pointers, shared_mem=shared)
        return results

    usage = {"registers": kernel.num_regs, "local_bytes": kernel.local_size_bytes}
    return timed(cell, call, call, least) | usage


class Device:
    """Runs one job at a time on the GPU, in a process that is replaced after a hang or a fault."""

    def __init__(self) -> None:
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(["torch"])
        self.lock, self.pool = threading.Lock(), self.context.Pool(1)

    def run(self, job: Callable[..., Record], *args: Any) -> Record:
        with self.lock:
            try:
                return self.pool.apply_async(job, args).get(timeout=40)
            except Exception as error:
                if isinstance(error, multiprocessing.TimeoutError) or "cuda" in repr(error).lower():
                    self.pool.terminate()
                    self.pool = self.context.Pool(1)
                return {"error": repr(error)[:300]}


def read_trials(cache: Path) -> dict[dx.Variant, Record]:
    log = cache / "trials.jsonl"
    records = map(json.loads, log.read_text().splitlines()) if log.exists() else []
    return {dx.Variant(**record["variant"]): record for record in records}


def fastest(trials: dict[dx.Variant, Record], cell: Cell) -> dx.Variant | None:
    times = {
        v: r["ns"] for v, r in trials.copy().items() if (v.op, v.dtype, v.n) == cell and "ns" in r
    }
    return min(times, key=times.__getitem__, default=None)


def tune(cells: Sequence[Cell], cache: Path, seconds: float) -> None:
    """Try the layouts, then the best one's neighbours, then a cap on its registers."""
    device, trials, deadline = Device(), read_trials(cache), time.monotonic() + seconds
    cores = max(1, len(os.sched_getaffinity(0)) - 1)
    builders = ThreadPoolExecutor(cores)
    cache.mkdir(parents=True, exist_ok=True)

    def build(v: dx.Variant) -> Record | None:
        command = [sys.executable, dx.__file__, str(cache), json.dumps(dataclasses.asdict(v))]
        try:
            left = deadline - time.monotonic()
            done = subprocess.run(command, capture_output=True, text=True, timeout=left)
        except subprocess.TimeoutExpired:
            return None
        if done.returncode:
            return {"error": done.stderr[-300:]}
        return json.loads(done.stdout) or {"error": "too large for shared memory"}

    def attempt(cell: Cell, variants: Sequence[dx.Variant]) -> dx.Variant | None:
        new = [v for v in variants if v not in trials and time.monotonic() < deadline]
        for v, record in zip(new, list(builders.map(build, new)), strict=True):
            if record is None:
                continue
            if "cubin" in record:
                cubin = cache / record["cubin"]
                record |= device.run(time_cusolverdx, cell, v, cubin, record["shared_bytes"], 1)
            trials[v] = {"variant": dataclasses.asdict(v), **record}
            with (cache / "trials.jsonl").open("a") as log:
                log.write(json.dumps(trials[v]) + "\n")
        return fastest(trials, cell)

    def search(cell: Cell, layouts: Sequence[dx.Variant]) -> None:
        best = attempt(cell, layouts)
        if best and (best := attempt(cell, dx.shapes(best))):
            best = attempt(cell, dx.capped(best, trials[best]["registers"]))
        found = f"{best} {trials[best]['ns']:.4g}" if best else "nothing ran"
        print(f"{cell.op} {cell.dtype} {cell.n} {found}\n", end="", flush=True)

    with ThreadPoolExecutor(cores) as searches:
        list(searches.map(search, cells, [dx.layouts(*cell) for cell in cells]))
