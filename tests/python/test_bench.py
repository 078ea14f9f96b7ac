"""`python -m matstack bench` and `info`. Nothing here depends on how fast anything is."""

import dataclasses
import importlib.util
import itertools
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import matstack as ms
from matstack._bench import results, tables, timer, timing
from matstack._bench.libraries import Library, our_own
from matstack._bench.operands import make_operands
from matstack._bench.problems import MORE_OPS, OPS, worst_error

pytestmark = pytest.mark.once

CONFIG = ms.show_config(mode="dicts")
PNG = b"\x89PNG"


def python(*arguments, cwd):
    command = [sys.executable, *map(str, arguments)]
    # The path may be relative to this folder.
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return subprocess.run(
        command, cwd=cwd, env=os.environ | paths, capture_output=True, text=True, timeout=300
    )


def bench(*arguments, cwd):
    return python("-m", "matstack", "bench", *arguments, cwd=cwd)


def run_of(cells):
    return results.Run("cpu", "A processor", "1.0", {"A": "2", "B": "3"}, "bench", 1e10, cells)


def test_info_names_what_is_in_use(tmp_path):
    output = python("-m", "matstack", "info", cwd=tmp_path).stdout
    assert f"CPU kernels: {CONFIG['instruction_set']}" in output
    assert re.search(r"^CPU threads: \d+$", output, re.M)
    assert re.search(r"^LAPACK: SciPy .* running on lib\S+\.so", output, re.M)
    assert len(re.findall(r"^GPU \d+: ", output, re.M)) == CONFIG["cuda_devices"]


@pytest.mark.cuda
def test_info_names_the_gpu(tmp_path, torch):
    output = python("-m", "matstack", "info", cwd=tmp_path).stdout
    assert f"GPU 0: {torch.cuda.get_device_name(0)}\n" in output


@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_run_reports_every_installed_peer(where, tmp_path):
    options = f"--ops solve svd --dtypes complex64 --sizes 40 --megabytes 1 --device {where}"
    measured = bench(*options.split(), cwd=tmp_path)
    assert measured.returncode == 0, measured.stderr

    (run,) = json.loads((tmp_path / "matstack-bench.json").read_text())
    modules = {"PyTorch": "torch", "JAX": "jax"}
    modules |= {"NumPy": "numpy"} if where == "cpu" else {"CuPy": "cupy"}
    installed = {name for name, module in modules.items() if importlib.util.find_spec(module)}
    solve, svd = run["cells"]
    assert set(run["peers"]) == set(solve["peer_ns"]) == set(svd["peer_ns"]) == installed
    assert (solve["op"], solve["n"], solve["matrices"]) == ("solve", 40, 2**20 // (8 * 40 * 40))
    floor_bytes = solve["floor_ns"] * run["copy_bytes_per_second"] / 1e9
    assert floor_bytes == pytest.approx(8 * (40 * 40 + 2 * 40))

    loaded = bench("--load", "matstack-bench.json", "--output", "again", cwd=tmp_path)
    assert loaded.stdout.split("Wrote")[0] == measured.stdout.split("Wrote")[0]
    assert (tmp_path / "again.md").read_bytes() == (tmp_path / "matstack-bench.md").read_bytes()
    assert (tmp_path / "again.png").read_bytes().startswith(PNG)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--sizes 0", "at least 1, got '0'"),
        ("--output absent/name", "no folder absent"),
        ("--load absent.json", "absent.json"),
        ("--load other.json", "other.json is not the JSON of a benchmark"),
        pytest.param(
            "--device cuda",
            "cannot time the GPU",
            marks=pytest.mark.skipif(CONFIG["cuda_devices"] > 0, reason="there is a GPU"),
        ),
    ],
)
def test_bad_options_are_explained(options, complaint, tmp_path):
    (tmp_path / "other.json").write_text('[{"cells": [{}]}]')
    failed = bench(*options.split(), cwd=tmp_path)
    assert failed.returncode != 0
    assert complaint in failed.stderr
    assert "Traceback" not in failed.stderr


@pytest.mark.parametrize("op", OPS + MORE_OPS)
def test_the_check_notices_an_error_in_any_result(op, dtype):
    operands = make_operands(op, dtype.name, 40, 5)
    assert all(x.dtype == dtype and x.flags.c_contiguous for x in operands)
    found = (getattr(np.linalg, op) if op in OPS else our_own()[op])(*operands)
    found = list(found) if isinstance(found, tuple) else [found]
    assert worst_error(op, operands, found) < 30
    floating = [i for i, x in enumerate(found) if x.dtype.kind != "i"]
    for index, factor in itertools.product(floating, (1.001, np.nan)):
        spoiled = [x * factor if i == index else x for i, x in enumerate(found)]
        assert not worst_error(op, operands, spoiled) < 30


def test_a_wrong_answer_is_not_timed():
    wrong = Library("matstack", "", {"inv": np.copy})
    with pytest.raises(timing.WrongAnswerError, match="inv of float32"):
        timing.measure_cell([wrong], "inv", "float32", 3, 1000, 1e9)


def test_a_peer_that_refuses_long_stacks_is_timed_on_shorter_ones():
    accepted = []

    def peer(name, most):
        def inv(a):
            if len(a) > most:
                raise RuntimeError("too many")
            accepted.append(len(a))

        return Library(name, "", {"inv": inv})

    libraries = [Library("matstack", "", {"inv": ms.inv}), peer("some", 100), peer("none", 0)]
    cell = timing.measure_cell(libraries, "inv", "float32", 2, 16_000, 1e9)
    assert list(cell.peer_ns) == ["some"]
    assert max(accepted) == cell.matrices // 16


def test_the_tables_compare_with_the_fastest_peer():
    small = results.Cell("qr", "float32", 3, 10, 5.0, 12.345, {"A": 24.69, "B": 1000.0})
    cells = [
        small,
        dataclasses.replace(small, n=32, matstack_ns=1250.0, peer_ns={"A": 2e4, "B": 1e4}),
        dataclasses.replace(small, n=64, peer_ns={"B": 12.0}),
        dataclasses.replace(small, n=128, peer_ns={}),
    ]
    lines = tables.markdown(run_of(cells)).replace("\N{MULTIPLICATION SIGN}", "x").splitlines()
    assert "| n ≤ 32, geometric mean | 4.0x |" in lines
    assert "| n ≤ 32, worst cell | 2.0x |" in lines
    assert "| n > 32, worst cell | 0.97x |" in lines
    assert lines[-1] == (
        "| qr | float32 | 12.3 (2.0x, 2.5) | 1,250 (8.0x, 250) | 12.3 (0.97x, 2.5) "
        "| 12.3 (no peer, 2.5) |"
    )


def test_the_timer_alternates_calls_and_counts_each_one_s_own_time():
    now, order = [0.0], []

    def call(name, costs):
        def run():
            order.append(name)
            now[0] += next(costs)

        return run

    calls = [call("a", iter([9, 7, 1, 3])), call("b", itertools.repeat(5))]
    assert timer.fastest(calls, 2, repeats=2, clock=lambda: now[0]) == [2, 5]
    assert "".join(order) == "aabbaabb"
    assert timer.time_rounds(calls[1:], 1, least_seconds=12, clock=lambda: now[0]) == [[5, 5, 5]]
