"""Run benchmarks, and keep their tables in bench/results with the command, hardware and versions.

The CPU's run on one core. The C++ programs must be on PATH. `python -m bench.figures` then writes
the results into the manual.
"""

import argparse
import importlib.metadata
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import matstack as ms
from matstack import _machine
from matstack._bench import results
from matstack._bench.problems import MORE_OPS

from .markdown import table

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("MATSTACK", "OPENBLAS", "OMP", "MKL")}
BENCH = "python -m matstack bench"
# PyTorch's eig on a GPU takes seconds for the least part of a stack.
GPU_OPS = [op for op in MORE_OPS if op != "eig"]


class Benchmark(NamedTuple):
    command: str
    packages: str = ""  # whose versions matter


def benchmarks(device: str) -> dict[str, Benchmark]:
    on = f"--device {device}"
    common = {
        "stacks": Benchmark(f"{BENCH} {on} --full"),
        "calls": Benchmark(f"python -m bench.calls {on}", "numpy torch"),
        "gradients": Benchmark(f"python -m bench.gradients {on}", "torch"),
        "ragged": Benchmark(f"python bench/ragged.py {on} --repeats 3", "torch"),
        "dense": Benchmark(f"toolkit_bench {device}"),
        "convolution": Benchmark(
            f"python -m bench.convolution toolkit_convolution_bench {on}", "torch"
        ),
    }
    if device == "cuda":
        return common | {
            "large": Benchmark(
                f"{BENCH} {on} --dtypes float32 --sizes 256 512 --ops cholesky eigh"
            ),
            "functions": Benchmark(
                f"{BENCH} {on} --megabytes 64 --sizes 4 16 64 --ops {' '.join(GPU_OPS)}"
            ),
            "specialists": Benchmark(
                "python -m bench.specialists measure", "torch nvidia-libmathdx-cu13"
            ),
            "fusion": Benchmark(f"python -m bench.fusion {on}", "torch"),
            "programs": Benchmark(
                f"python -m bench.programs {on}",
                "torch torchaudio gpytorch botorch roma kornia geoopt",
            ),
            "accuracy": Benchmark(
                f"python -m bench.accuracy {on} --jobs 14 --share 0.12", "torch scipy"
            ),
        }
    return common | {
        "functions": Benchmark(
            f"{BENCH} {on} --megabytes 2 --sizes 4 16 64 --ops {' '.join(MORE_OPS)}"
        ),
        "specialists": Benchmark(
            "matstack_bench --benchmark_filter=/float --benchmark_min_time=0.02"
            " --benchmark_repetitions=2"
        ),
        "fusion": Benchmark(f"python -m bench.fusion {on} --gradients", "numpy torch"),
        "programs": Benchmark(
            f"python -m bench.programs {on}",
            "numpy scipy torch dipy nara_wpe kornia roma simdkalman pyriemann gpytorch"
            " pyroomacoustics scikit-learn pythtb",
        ),
        "sparse": Benchmark("toolkit_sparse_bench 1"),
        "accuracy": Benchmark("python -m bench.accuracy --share 0.7", "numpy scipy"),
    }


def header(command: str, hardware: str, versions: dict[str, str]) -> str:
    named = ", ".join(f"{name} {version}" for name, version in versions.items())
    return f"- Command: `{command}`\n- Hardware: {hardware}\n- Versions: {named}\n\n"


def text_of(run: results.Run, command: str) -> str:
    """A run of `python -m matstack bench`, in the form of the other results."""
    times = (f"{name}, ns" for name in ("Floor", "matstack", *run.peers))
    rows = [
        (c.op, c.dtype, c.n, c.floor_ns, c.matstack_ns, *map(c.peer_ns.get, run.peers))
        for c in run.cells
    ]
    versions = {"matstack": run.version, **run.peers}
    return header(command, run.hardware, versions) + table(["Function", "Type", "n", *times], rows)


def hardware_of(device: str) -> str:
    if device == "cuda":
        return _machine.gpu_names()[0]
    return (
        f"{_machine.processor_name()}, 1 thread, {ms.show_config(mode='dicts')['instruction_set']}"
    )


def record(benchmark: Benchmark, device: str, path: Path) -> int:
    """What a failed or interrupted command measured is kept, with its exit status."""
    command, environment = shlex.split(benchmark.command), os.environ | ONE_THREAD
    if benchmark.command.startswith(BENCH):
        with tempfile.TemporaryDirectory() as folder:
            status = subprocess.call([*command, "--output", f"{folder}/run"], env=environment)
            text = text_of(*results.load(Path(folder, "run.json")), benchmark.command)
    else:
        versions = {name: importlib.metadata.version(name) for name in benchmark.packages.split()}
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
        text = header(
            benchmark.command, hardware_of(device), {"matstack": ms.__version__} | versions
        )
        text, status = text + done.stdout.strip(), done.returncode
    ending = f"\n\nThe command ended with status {status}.\n" if status else "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + ending, encoding="utf-8")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.record", description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("names", nargs="+", metavar="NAME", help="as in bench/results/DEVICE")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    arguments = parser.parse_args()
    device, known = arguments.device, benchmarks(arguments.device)
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark {', '.join(unknown)}: choose from {', '.join(known)}")
    if device == "cpu":
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    folder = arguments.results / device
    statuses = [record(known[name], device, folder / f"{name}.md") for name in arguments.names]
    return any(statuses)


if __name__ == "__main__":
    sys.exit(main())
