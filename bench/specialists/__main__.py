"""Time matstack on the GPU beside the specialists, NVIDIA cuSolverDx and MAGMA.

    pip install nvidia-libmathdx-cu13 cuda-bindings       # beside PyTorch and CuPy for CUDA 13
    python -m bench.specialists tune                      # minutes on 16 cores; it resumes
    python -m bench.specialists measure [--magma libmagma.so] [--json details.jsonl]

`tune` builds and times cuSolverDx kernels for each cell, and logs them in the cache. `measure`
times the fastest correct one again, beside matstack and MAGMA. A figure is nanoseconds per matrix:
the median time between CUDA events, on a row-major stack of 256 MiB. Every answer is checked by
its residual. A kernel that crashes or hangs loses only its own figure.

MAGMA is reached in up to three ways, and a cell keeps the best:

    torch          The call, with PyTorch's "magma" backend. It counts only if the profiler saw a
                   kernel of MAGMA's, as PyTorch sends some functions elsewhere.
    torch_kernels  The same call's kernels by the profiler, without PyTorch's own and the copies.
    direct         The fused routines of the library in --magma, of version 2.10 or later. They
                   work in place on column-major copies, whose making is not timed.
"""

import argparse
import itertools
import json
import os
from collections.abc import Sequence
from pathlib import Path

import torch

from ..markdown import print_header, print_row
from . import cusolverdx as dx
from .cells import SIZES, Cell, time_matstack
from .magma import time_direct_magma, time_torch_magma
from .tuning import Device, fastest, read_trials, time_cusolverdx, tune


def measure(cells: Sequence[Cell], cache: Path, magma: Path | None, output: Path) -> None:
    device, trials = Device(), read_trials(cache)
    card = torch.cuda.get_device_name()
    print_header("Function", "Type", "n", "matstack, ns", "cuSolverDx, ns", "MAGMA, ns")
    with output.open("w") as log:
        for cell in cells:
            runs = {"matstack": device.run(time_matstack, cell)}
            if v := fastest(trials, cell):
                cubin, shared = cache / trials[v]["cubin"], trials[v]["shared_bytes"]
                runs["cusolverdx"] = device.run(time_cusolverdx, cell, v, cubin, shared, 5)
                runs["cusolverdx"]["variant"] = str(v)
            if cell.op in ("solve", "lu_factor", "inv", "cholesky"):
                runs["torch"] = device.run(time_torch_magma, cell)
            if magma and cell.n <= {"solve": 32, "cholesky": 128, "svd": 32}.get(cell.op, 0):
                runs["direct"] = device.run(time_direct_magma, cell, magma)
            good = {name: run["ns"] for name, run in runs.items() if "error" not in run}
            if "torch" in good:
                good["torch_kernels"] = runs["torch"]["kernels_ns"]
            ways = [good[way] for way in ("torch", "torch_kernels", "direct") if way in good]
            ns = {
                "cusolverdx": good.get("cusolverdx"),
                "magma": min(ways, default=None),
                "matstack": good.get("matstack"),
            }
            print(
                json.dumps({**cell._asdict(), "card": card, "ns": ns, "runs": runs}),
                file=log,
                flush=True,
            )
            print_row(*cell, ns["matstack"], ns["cusolverdx"], ns["magma"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["tune", "measure"])
    parser.add_argument("--ops", nargs="+", choices=dx.OPS, default=dx.OPS)
    parser.add_argument("--dtypes", nargs="+", choices=list(dx.TYPES), default=list(dx.TYPES))
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES)
    parser.add_argument("--cache", type=Path, default=Path("build/cusolverdx"))
    parser.add_argument("--seconds", type=float, default=3600, help="when tuning stops building")
    parser.add_argument("--magma", type=Path, help="MAGMA's shared library, with 32-bit integers")
    parser.add_argument("--json", type=Path, default=Path(os.devnull), help="each cell's details")
    options = parser.parse_args()
    grid = itertools.product(options.dtypes, options.ops, options.sizes)
    cells = [Cell(op, dtype, n) for dtype, op, n in grid]
    if options.command == "tune":
        tune(cells, options.cache, options.seconds)
    else:
        measure(cells, options.cache, options.magma, options.json)


if __name__ == "__main__":
    main()
