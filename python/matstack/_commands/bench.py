"""Time matstack beside NumPy, PyTorch, JAX and CuPy, whichever are installed."""

import argparse
import importlib.util
import itertools
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from matstack import _machine, show_config
from matstack._bench import results, tables, timing
from matstack._bench.libraries import Library, find_libraries
from matstack._bench.problems import DTYPES, MORE_OPS, OPS, SIZES
from matstack._bench.results import Run

_STACK_MEGABYTES: Final = {"cpu": 16, "cuda": 256}
_QUICK_SIZES: Final = (3, 8, 32)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--full", action="store_true", help="all the types and sizes of the published plots")
    add("--device", choices=list(_STACK_MEGABYTES), help="default: each that is present")
    ops = f"of {', '.join(OPS)}, which are the default, or of {', '.join(MORE_OPS)}"
    add("--ops", nargs="+", choices=OPS + MORE_OPS, metavar="OP", help=ops)
    add("--dtypes", nargs="+", choices=DTYPES, metavar="TYPE", help=f"of {', '.join(DTYPES)}")
    add("--sizes", nargs="+", type=_positive, metavar="N", help="the matrices are N by N")
    add("--megabytes", type=_positive, metavar="M", help="of a stack (default: cpu 16, cuda 256)")
    add(
        "--output",
        default="matstack-bench",
        metavar="NAME",
        help="write NAME.json, NAME.md and NAME.png (default: %(default)s)",
    )
    add("--load", nargs="+", type=Path, metavar="JSON", help="report saved runs, and time nothing")


def execute(arguments: argparse.Namespace) -> None:
    if missing := [name for name in ("matplotlib", "tqdm") if not importlib.util.find_spec(name)]:
        sys.exit(f"error: bench needs matstack's `bench` extra: pip install {' '.join(missing)}")
    json, markdown, png = (Path(f"{arguments.output}.{kind}") for kind in ("json", "md", "png"))
    if not json.parent.is_dir():
        sys.exit(f"error: there is no folder {json.parent} to write to")
    try:
        runs = _load(arguments.load) if arguments.load else _measure(arguments, json)
        markdown.write_text("\n".join(map(tables.markdown, runs)), encoding="utf-8")
        _draw(runs, png)
    except (OSError, ValueError, MemoryError, timing.WrongAnswerError) as error:
        sys.exit(f"error: {error}")
    print("\nWrote", *([] if arguments.load else [json]), markdown, png)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, got {text!r}")
    return int(text)


def _load(paths: Sequence[Path]) -> list[Run]:
    runs = [run for path in paths for run in results.load(path)]
    for run in runs:
        print(tables.heading(run), *(tables.row(run, cell) for cell in run.cells), sep="\n")
    return runs


def _measure(arguments: argparse.Namespace, json: Path) -> list[Run]:
    from tqdm import tqdm

    devices = _find_devices(arguments.device, not set(arguments.ops or ()) <= set(OPS))
    # Two devices share the minute.
    quick_dtypes = ["float32", "complex128"] if len(devices) == 1 else ["float32"]
    axes = (
        arguments.ops or OPS,
        arguments.dtypes or (DTYPES if arguments.full else quick_dtypes),
        arguments.sizes or (SIZES if arguments.full else _QUICK_SIZES),
    )
    problems = list(itertools.product(*axes))
    runs = []
    with tqdm(total=len(devices) * len(problems), unit="cell", leave=False, disable=None) as bar:
        for device, libraries in devices.items():
            stack_bytes = (arguments.megabytes or _STACK_MEGABYTES[device]) << 20
            run = _start_run(device, libraries, stack_bytes)
            runs.append(run)
            bar.write(tables.heading(run))
            for op, dtype, n in problems:
                bandwidth = run.copy_bytes_per_second
                cell = timing.measure_cell(libraries, op, dtype, n, stack_bytes, bandwidth)
                run.cells.append(cell)
                # So that an interrupted run can still be loaded.
                results.save(runs, json)
                bar.write(tables.row(run, cell))
                bar.update()
    return runs


def _find_devices(wanted: str | None, with_scipy: bool) -> dict[str, list[Library]]:
    devices = {} if wanted == "cuda" else {"cpu": find_libraries("cpu", with_scipy)}
    if wanted == "cpu":
        return devices
    config = show_config(mode="dicts")
    if not config["cuda"]:
        obstacle = "matstack was built without CUDA"
    elif not config["cuda_devices"]:
        obstacle = "CUDA finds no GPU"
    elif libraries := find_libraries("cuda"):
        return devices | {"cuda": libraries}
    else:
        obstacle = "arrays on a GPU need CuPy, or PyTorch with CUDA"
    if wanted:
        sys.exit(f"error: cannot time the GPU: {obstacle}")
    print(f"Timing the CPU alone: {obstacle}.")
    return devices


def _start_run(device: str, libraries: Sequence[Library], stack_bytes: int) -> Run:
    ours, *peers = libraries
    config = show_config(mode="dicts")
    if device == "cuda":
        hardware = _machine.gpu_names()[0]
    else:
        threads = f"{config['threads']} thread{'s' * (config['threads'] > 1)}"
        hardware = f"{_machine.processor_name()}, {threads}, {config['instruction_set']}"
    return Run(
        device,
        hardware,
        ours.version,
        peers={peer.name: peer.version for peer in peers},
        command=shlex.join(["python", "-m", "matstack", *sys.argv[1:]]),
        copy_bytes_per_second=timing.copy_bandwidth(ours, device, 4 * stack_bytes),
        cells=[],
    )


def _draw(runs: Sequence[Run], path: Path) -> None:
    from matstack._bench.plot import Point, draw

    panels = [
        (run.hardware, [Point(cell.op, cell.n, cell.speedup) for cell in run.cells if cell.speedup])
        for run in runs
    ]
    draw(panels).savefig(path, dpi=130)
