"""Files that a release has written can be read by every later one."""

import dataclasses
import json

import numpy as np
import pytest

from matstack._bench import results
from support.files import Converter, assert_same
from support.processes import run_python

pytestmark = pytest.mark.once

CONTENTS = {
    "dense": np.arange(12).reshape(3, 4) / 7 + 1j * np.eye(3, 4),
    "sparse": np.diag([1.5, 0, -2, 1e-300]) + np.eye(4, k=2),
}
ARRAYS = [kind + ending for kind in CONTENTS for ending in (".mtx", ".npy", "_v5.mat", "_v73.mat")]


@pytest.fixture
def folder(data):
    if not (data / "written_by_0.1.0").is_dir():
        pytest.skip("no test data: set MATSTACK_DATA")
    return data / "written_by_0.1.0"


def test_no_file_is_left_out(folder):
    assert {path.name for path in folder.iterdir()} == {*ARRAYS, "bench.json"}


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_comes_back_exactly_and_in_its_form(folder, tmp_path, name):
    convert = Converter(tmp_path)
    kind = "dense" if name.startswith("dense") else "sparse"
    assert_same(convert.read(folder / name), CONTENTS[kind])
    if name != "sparse.npy":
        assert convert(folder / name, "a.mtx").read_text() == (folder / f"{kind}.mtx").read_text()


def test_a_benchmark_comes_back_whole(folder):
    (saved,) = json.loads((folder / "bench.json").read_text())
    (run,) = results.load(folder / "bench.json")
    (saved_cell,), (cell,) = saved.pop("cells"), run.cells
    assert dataclasses.asdict(run).items() >= saved.items()
    assert dataclasses.asdict(cell).items() >= saved_cell.items()
    assert (run.version, cell.op, cell.n, cell.matrices) == ("0.1.0", "inv", 3, 466033)
    assert cell.speedup == pytest.approx(121.50575388564855 / 6.669823810193151)


def test_the_command_reports_a_benchmark(folder, tmp_path):
    pytest.importorskip("matplotlib")
    pytest.importorskip("tqdm")
    arguments = ["bench", "--load", str(folder / "bench.json"), "--output", str(tmp_path / "a")]
    run_python(f"import sys, matstack.__main__ as m; sys.argv[1:] = {arguments}; m.main()")
    assert "AMD EPYC, 2 threads, avx2" in (tmp_path / "a.md").read_text()
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
