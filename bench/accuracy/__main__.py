"""Runs every function on hard matrices, and fails if an error reaches 30·n·eps."""

import argparse
import math
import multiprocessing
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import matstack as ms

from . import plan, report, sweep
from .operations import OPERATIONS
from .tally import Break, Findings

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("MATSTACK", "OPENBLAS", "OMP", "MKL")}
KINDS = sorted({kind for operation in OPERATIONS.values() for kind in operation.kinds})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.accuracy", description=__doc__)
    add = parser.add_argument
    add("--device", help="use PyTorch tensors on this device, such as cuda (default: NumPy)")
    add("--share", type=float, default=1, help="of the matrices to run (default: 1)")
    add("--only", nargs="+", choices=OPERATIONS, default=list(OPERATIONS), metavar="FUNCTION")
    add("--kinds", nargs="+", choices=KINDS, default=[], metavar="KIND", help="such as Frank")
    add("--routes", nargs="+", default=[""], metavar="TEXT", help="whose names hold any of these")
    add("--jobs", type=int, default=min(16, ms.get_num_threads()), help="processes to use")
    add("--seed", type=int, default=0)
    add("--save", type=Path, metavar="FOLDER", help="for the operands that break the bound")
    arguments = parser.parse_args()
    if not (arguments.share > 0 and arguments.jobs > 0):
        parser.error("--share and --jobs must be positive")
    return arguments


def tasks_of(route: plan.Route, arguments: argparse.Namespace) -> Iterator[sweep.Task]:
    """A share leaves stacks out, or repeats them. Shorter stacks could take other routes."""
    rng = np.random.default_rng([arguments.seed, *route.name.encode()])
    repeats = math.ceil(arguments.share)
    for stack in sorted(route.stacks, key=lambda stack: -stack.rows * stack.columns):
        for name in arguments.only:
            operation = OPERATIONS[name]
            if stack.rows != stack.columns and not operation.rectangular:
                continue
            if stack.rows > operation.most_rows:
                continue
            if (stack.only or operation.on_request) and name not in stack.only:
                continue
            kinds = tuple(k for k in arguments.kinds if k in (stack.kinds or operation.kinds))
            if arguments.kinds and not kinds:
                continue
            chosen = replace(stack, kinds=kinds or stack.kinds)
            for dtype in stack.dtypes[: 2 if operation.real_only else None]:
                task = sweep.Task(route.name, name, dtype, chosen, seed=0)
                for seed in rng.integers(2**32, size=repeats).tolist():
                    if rng.random() < arguments.share / repeats:
                        yield replace(task, seed=seed)


def run_route(route: plan.Route, arguments: argparse.Namespace) -> Findings:
    """In fresh processes, because matstack reads its environment only once."""
    findings, start = Findings(), time.monotonic()
    with (
        mock.patch.dict(os.environ, ONE_THREAD | route.environment),
        ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool,
    ):
        run = partial(sweep.run, device=arguments.device)
        for part in pool.map(run, tasks_of(route, arguments)):
            findings.add(part)
    count, seconds = findings.everything.matrices.total(), time.monotonic() - start
    print(f"{route.name}: {count:,} matrices in {seconds:.0f} s", file=sys.stderr)
    return findings


def list_breaks(breaks: list[Break], folder: Path | None) -> None:
    """The worst and the smallest, for each function, kind and type."""
    groups = defaultdict(list)
    for found in breaks:
        groups[found.case, found.dtype].append(found)
    shown = {}
    for _, group in sorted(groups.items()):
        group.sort(key=lambda found: -found.error)
        for found in (group[0], min(group, key=lambda found: found.operands[0].size)):
            shown[id(found)] = found
    for index, found in enumerate(shown.values()):
        description = f"{found.error:.3g} in {found}"
        print(f"break {index}: {description}")
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(folder / f"{index}.npz", *found.operands, description=description)


def main() -> int:
    arguments = parse_arguments()
    if arguments.device in (None, "cpu"):
        routes = plan.cpu_routes(ms.show_config(mode="dicts")["instruction_sets"])
    else:
        routes = plan.gpu_routes()
    routes = [route for route in routes if any(text in route.name for text in arguments.routes)]
    by_route = {route.name: run_route(route, arguments) for route in routes}
    total = Findings()
    for findings in by_route.values():
        total.add(findings)
    if not total.stacked.matrices:
        sys.exit("no matrices match that choice of --only, --kinds, --routes and --share")
    tables = report.by_route(by_route, total), report.by_operation(total, arguments.only)
    print(*tables, report.by_kind(total), sep="\n\n")
    breaks = total.everything.breaks
    list_breaks(breaks, arguments.save)
    return 1 if breaks else 0


if __name__ == "__main__":
    sys.exit(main())
