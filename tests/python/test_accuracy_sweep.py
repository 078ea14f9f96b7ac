"""A little of bench/accuracy, and proof that its judges can fail."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from support.devices import map_arrays
from support.processes import run_python

pytestmark = [pytest.mark.exhaustive, pytest.mark.once]


@pytest.fixture
def sweep(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return importlib.import_module("bench.accuracy.sweep")


def run_one(sweep, name, device=None, stack=None, dtype="float32"):
    # Larger ones that span the range are too ill-conditioned for a slight fault to show.
    small = name.endswith("(singular)") or name in ("slogdet(spanning)", "inv(sparse)")
    shape = (20, 3000, 2) if name == "lstsq(long)" else (200, 2, 2) if small else (200, 5, 5)
    stack = stack or sweep.Stack(*shape)
    return sweep.run(sweep.Task("", name, dtype, stack, 0), device)


def broken(sweep, names, device=None):
    return [name for name in names if run_one(sweep, name, device).everything.breaks]


def run_command(*arguments):
    code = f"""
        import runpy, sys

        sys.argv[1:] = {["--jobs", "1", *map(str, arguments)]}
        try:
            runpy.run_module("bench.accuracy", run_name="__main__")
        except SystemExit as stop:
            print("exit:", stop.code)
    """
    return run_python(code).splitlines()


@pytest.mark.usefixtures("sweep")
def test_the_command():
    lines = run_command("--share", 0.005)
    totals = next(line for line in lines if line.startswith("| all |"))
    matrices, _, over_bound = totals.replace(",", "").split(" | ")[1:4]
    assert int(matrices) > 10_000
    assert (over_bound, lines[-1]) == ("0", "exit: 0")


@pytest.mark.usefixtures("sweep")
def test_an_empty_choice_does_not_pass():
    assert "no matrices match" in run_command("--only", "det", "--kinds", "two tiny roots")[-1]


def test_on_tensors(sweep, torch_device):
    assert not broken(sweep, sweep.OPERATIONS, torch_device.name)


def test_matrices_on_which_cusolvers_jacobi_loses_orthogonality(sweep, torch_device):
    task = sweep.Task(
        "by size and count", "polar", "complex64", sweep.Stack(5, 330, 330), 476801588
    )
    assert not sweep.run(task, torch_device.name).everything.breaks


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
    assert broken(sweep, sweep.OPERATIONS) == list(sweep.OPERATIONS)


def test_a_call_that_raises_is_a_break(sweep, monkeypatch, capsys):
    def library(*_, **__):
        raise RuntimeError("the vendor gave up")

    monkeypatch.setattr(sweep, "on_numpy", library)
    assert broken(sweep, ["eig", "solve"]) == ["eig", "solve"]
    assert "the vendor gave up" in capsys.readouterr().err


def in_double(sweep, fault=lambda result, a: result):
    """Right answers for single precision, in which nothing underflows, and then a planted fault."""

    def library(name, *operands, alone=False):
        result, status = sweep.on_lapack(name, *map(sweep.widen, operands))
        narrow = {np.dtype("d"): "f", np.dtype("D"): "F"}
        result = map_arrays(lambda x: x.astype(narrow.get(x.dtype, x.dtype)), result)
        return fault(result, operands[0]), status

    return library


def without_small_values(w, a):
    return np.where(abs(w) < 1e-7 * abs(w).max(axis=-1, keepdims=True), 0, w)


def with_a_wrong_least_unknown(x, a):
    sizes = abs(x).sum(axis=-1, keepdims=True)
    return np.where(sizes < 1e-10 * sizes.max(axis=-2, keepdims=True), 2 * x, x)


def doubled_if_spanning(det, a):
    return np.where(abs(a).max(axis=(1, 2)) > 1e20, 2 * det, det)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("eigvals(known)", without_small_values),
        ("eigvalsh(singular)", lambda w, a: w - np.float32(1e-9)),
        ("solve(spanning)", with_a_wrong_least_unknown),
        ("inv(spanning)", with_a_wrong_least_unknown),
        ("det(spanning)", doubled_if_spanning),
        ("slogdet(spanning)", lambda result, a: (result[0], doubled_if_spanning(result[1], a))),
        ("lstsq(long)", lambda result, a: (result[0], result[1] - 1)),
    ],
)
def test_what_the_norm_would_hide(sweep, monkeypatch, name, fault, dtype):
    monkeypatch.setattr(sweep, "on_numpy", in_double(sweep))
    assert not run_one(sweep, name, dtype=dtype).everything.breaks
    monkeypatch.setattr(sweep, "on_numpy", in_double(sweep, fault))
    assert run_one(sweep, name, dtype=dtype).everything.breaks


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_known_eigenvalues_are_the_matrix_s_own(sweep, dtype):
    """The trace of each power is the sum of the values' powers, to the rounding of its terms."""
    draw = sweep.Draw(np.random.default_rng(0), np.dtype(dtype), 50, 4, 4)
    for make in sweep.OPERATIONS["eigvals(known)"].kinds.values():
        a, values, _ = make(draw)
        a = a.astype(np.clongdouble)
        for k in range(1, 5):
            trace, terms = (np.linalg.trace(np.linalg.matrix_power(x, k)) for x in (a, abs(a)))
            size = terms + (abs(values) ** k).sum(axis=-1)
            assert np.all(abs(trace - (values**k).sum(axis=-1)) <= 30 * draw.eps * size)


def test_a_fault_of_lone_matrices_is_found_and_saved(sweep, monkeypatch, tmp_path):
    library = sweep.on_numpy

    def wrong_alone(*arguments, alone=False):
        x, status = library(*arguments, alone=alone)
        return x * (1 + alone), status

    monkeypatch.setattr(sweep, "on_numpy", wrong_alone)
    findings = run_one(sweep, "inv", stack=sweep.Stack(6, 3, 3, kinds=("gaussian",), alone=6))
    assert not findings.stacked.breaks
    assert findings.alone.over_bound.total() > 0

    importlib.import_module("bench.accuracy.__main__").list_breaks(findings.alone.breaks, tmp_path)
    with np.load(tmp_path / "0.npz") as saved:
        np.testing.assert_array_equal(saved["arr_0"], findings.alone.breaks[0].operands[0])
        assert "inv, float32, 3x3" in str(saved["description"])
