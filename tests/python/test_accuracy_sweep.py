"""A little of bench/accuracy, and proof that its judges can fail."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from support.devices import map_arrays
from support.processes import run_python

pytestmark = pytest.mark.once


@pytest.fixture
def sweep(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return importlib.import_module("bench.accuracy.sweep")


def run_each(sweep, device=None):
    """For each operation, the tally of one small stack."""
    return {
        name: sweep.run(
            sweep.Task("", name, "float32", sweep.Stack(200, 5, 5), 0), device
        ).everything
        for name in sweep.OPERATIONS
    }


@pytest.mark.usefixtures("sweep")
def test_the_command():
    code = """
        import runpy, sys

        sys.argv[1:] = ["--share", "0.005", "--jobs", "1"]
        runpy.run_module("bench.accuracy", run_name="__main__")
    """
    totals = next(line for line in run_python(code).splitlines() if line.startswith("| all |"))
    matrices, _, over_bound = totals.replace(",", "").split(" | ")[1:4]
    assert int(matrices) > 10_000
    assert over_bound == "0"


def test_on_tensors(sweep, torch_device):
    assert not [name for name, tally in run_each(sweep, torch_device.name).items() if tally.breaks]


def slightly_wrong(result, status):
    rng = np.random.default_rng(0)

    def spoil(x):
        if x.dtype.kind == "i":
            return x if isinstance(result, tuple) else np.maximum(x - 1, 0)
        return (x * rng.uniform(0.998, 1, x.shape)).astype(x.dtype)

    return map_arrays(spoil, result), status


def false_failures(result, status):
    return result, status + 1


@pytest.mark.parametrize("fault", [slightly_wrong, false_failures])
def test_every_judge_notices(sweep, monkeypatch, fault):
    library = sweep.on_numpy
    monkeypatch.setattr(sweep, "on_numpy", lambda *a, **options: fault(*library(*a, **options)))
    assert not [name for name, tally in run_each(sweep).items() if not tally.breaks]
