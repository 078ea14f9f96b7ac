"""What has been published stays. Add to these lists, and never change or remove what they hold."""

import argparse
import dataclasses
import importlib
import inspect
import operator
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import matstack as ms
from matstack._bench import results
from support.manual import ROOT
from support.processes import run_python

pytestmark = pytest.mark.once

OPERATIONS = {
    "matmul": "a, b, /, *, out=None",
    "matrix_power": "a, n, /, *, out=None, check=True",
    "solve": "a, b, /, *, pivot=True, positive_definite=False, out=None, check=True, vectors=False",
    "inv": "a, /, *, out=None, check=True",
    "det": "a, /, *, out=None",
    "slogdet": "a, /",
    "lu_factor": "a, /, *, pivot=True, check=True",
    "lu_solve": "lu, pivots, b, /, *, adjoint=False, out=None, check=True, vectors=False",
    "solve_triangular": "a, b, /, *, upper, left=True, unit_diagonal=False, out=None, check=True, "
    "vectors=False",
    "inv_triangular": "a, /, *, upper, unit_diagonal=False, out=None, check=True",
    "cholesky": "a, /, *, upper=False, out=None, check=True",
    "cholesky_solve": "factor, b, /, *, upper=False, out=None, check=True, vectors=False",
    "qr": "a, /, *, mode='reduced'",
    "lstsq": "a, b, /, *, rtol=None, full_rank=False, check=True, vectors=False",
    "svd": "a, /, *, full_matrices=True, check=True",
    "svdvals": "a, /, *, out=None, check=True",
    "pinv": "a, /, *, rtol=None, out=None, check=True",
    "matrix_rank": "a, /, *, rtol=None, out=None, check=True",
    "cond": "a, /, *, out=None, check=True",
    "polar": "a, /, *, rotation=False, check=True",
    "eigh": "a, b=None, /, *, upper=False, check=True",
    "eigvalsh": "a, b=None, /, *, upper=False, out=None, check=True",
    "eig": "a, /, *, check=True",
    "eigvals": "a, /, *, out=None, check=True",
    "matvec": "a, v, /, *, out=None",
    "matrix_norm": "a, /, *, ord='fro', keepdims=False, out=None, check=True",
    "expm": "a, /, *, hermitian=False, out=None, check=True",
    "logm": "a, /, *, hermitian=False, out=None, check=True",
    "sqrtm": "a, /, *, hermitian=False, out=None, check=True",
    "fractional_matrix_power": "a, p, /, *, hermitian=False, out=None, check=True",
    "schur": "a, /, *, check=True",
    "solve_sylvester": "a, b, q, /, *, out=None, check=True",
    "qr_pivoted": "a, /, *, mode='reduced'",
    "cholesky_pivoted": "a, /, *, rtol=None, check=True",
    "cholesky_update": "factor, v, /, *, upper=False, downdate=False, out=None, check=True",
    "solve_tridiagonal": "below, diagonal, above, b, /, *, out=None, check=True, vectors=False",
    "solve_banded": "bands, b, /, *, below, above, out=None, check=True, vectors=False",
}
CONTROLS = {
    "set_num_threads": "n, /",
    "get_num_threads": "",
    "get_include": "",
    "show_config": "*, mode='stdout'",
    "accelerate": "*, everything=False",
    "fuse": "function=None, /, *, ranks=None",
    "scan": "step, carry, sequence, /, *constants, check=True",
    "Ragged": "matrices, /",
    "LinAlgError": "message='', status=None",
}
METHODS = {
    "Ragged.packed": "data, shapes, /",
    "Ragged.pack": "self",
    "Ragged.__getitem__": "self, index",
    "Ragged.__iter__": "self",
    "Ragged.__len__": "self",
}
NAMESPACES = {"with_status", "planar", "interleaved"}
ON_REAL_ARRAYS = {"matmul", "solve", "inv", "lu_factor", "lu_solve"}
RESULT_FIELDS = {
    "slogdet": ("sign", "logabsdet"),
    "lu_factor": ("lu", "pivots"),
    "qr": ("Q", "R"),
    "lstsq": ("solution", "rank"),
    "svd": ("U", "S", "Vh"),
    "polar": ("U", "P"),
    "eigh": ("eigenvalues", "eigenvectors"),
    "eig": ("eigenvalues", "eigenvectors"),
    "schur": ("T", "Z"),
    "qr_pivoted": ("Q", "R", "permutation"),
    "cholesky_pivoted": ("L", "permutation", "rank"),
}
CONFIG_KEYS = {"version", "instruction_set", "instruction_sets", "threads", "cuda", "cuda_devices"}
COMMANDS = {
    "bench": "[--full] [--device {cpu,cuda}] [--ops OP [OP ...]] [--dtypes TYPE [TYPE ...]] "
    "[--sizes N [N ...]] [--megabytes M] [--output NAME] [--load JSON [JSON ...]]",
    "info": "",
    "run": "[--report] [-m | -c] script.py ...",
}
BENCH_OPS = (
    "matmul solve inv cholesky qr svd eigh eig schur expm logm sqrtm expm_hermitian logm_hermitian "
    "sqrtm_hermitian qr_pivoted solve_tridiagonal"
)
VARIABLES = {"MATSTACK_NUM_THREADS", "MATSTACK_ISA", "MATSTACK_CACHE_DIR"}
# What docs/fusion.md promises of `x.__array_namespace__()`, beside the elementwise functions.
FUSED_NAMESPACE = (
    "where clip reshape stack concat diagonal tril triu flip roll sum mean prod max min argmax "
    "argmin any all cumsum trace eye zeros ones full arange zeros_like ones_like full_like"
)
JSON_KEYS = {
    results.Run: "device hardware version peers command copy_bytes_per_second cells",
    results.Cell: "op dtype n matrices floor_ns matstack_ns peer_ns",
}
SOURCE_SUFFIXES = (".h", ".cpp", ".cuh", ".cu", ".py")


def public_names(namespace):
    return {name for name in dir(namespace) if not name.startswith("_")}


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters]
    return str(inspect.Signature(bare))[1:-1]


def signatures_in(namespace):
    return {name: parameters_of(getattr(namespace, name)) for name in public_names(namespace)}


def test_the_package_shows_only_these_names():
    assert public_names(ms) == set(ms.__all__) == {*OPERATIONS, *CONTROLS, *NAMESPACES}
    modules = {module.name for module in pkgutil.iter_modules(ms.__path__)}
    assert {name for name in modules if not name.startswith("_")} == {"with_status"}


def test_the_signatures():
    pinned = OPERATIONS | CONTROLS | METHODS
    assert {name: parameters_of(operator.attrgetter(name)(ms)) for name in pinned} == pinned


def test_with_status_has_each_function_that_can_fail():
    assert signatures_in(ms.with_status) == {
        name: parameters.replace(", check=True", "").removesuffix(", *")
        for name, parameters in (OPERATIONS | CONTROLS).items()
        if "check" in parameters
    }


def test_the_methods_of_a_fused_function():
    assert public_names(ms.fuse(lambda a: a)) == {"explain", "with_status"}


def test_the_namespace_within_a_fused_function():
    found = []

    def look(a):
        found.extend(getattr(a.__array_namespace__(), name) for name in FUSED_NAMESPACE.split())
        return a

    ms.fuse(look)(np.eye(2))
    assert list(map(callable, found)) == [True] * len(FUSED_NAMESPACE.split())


def test_the_members_of_a_ragged():
    assert public_names(ms.Ragged([])) == {"pack", "packed", "shapes"}


def test_each_environment_variable_is_public_or_said_not_to_be():
    folders = (ROOT / name for name in ("src", "python"))
    files = (p for folder in folders for p in folder.rglob("*.*") if p.suffix in SOURCE_SUFFIXES)
    read = {name for p in files for name in re.findall(r'\("(MATSTACK_\w+)"', p.read_text())}
    for_tests = re.findall(r"MATSTACK_\w+", (ROOT / "docs/testing.md").read_text("utf-8"))
    assert read - set(for_tests) == VARIABLES


@pytest.mark.parametrize("storage", ["planar", "interleaved"])
def test_the_functions_on_real_arrays(storage):
    assert signatures_in(getattr(ms, storage)) == {n: OPERATIONS[n] for n in ON_REAL_ARRAYS}


def test_the_fields_of_results():
    for name, fields in RESULT_FIELDS.items():
        arguments = [np.eye(2)] * (2 if name == "lstsq" else 1)
        assert getattr(ms, name)(*arguments)._fields == fields
    assert set(ms.show_config(mode="dicts")) == CONFIG_KEYS
    assert issubclass(ms.LinAlgError, np.linalg.LinAlgError)
    assert public_names(ms.LinAlgError()) - public_names(Exception()) == {"status"}
    for record, keys in JSON_KEYS.items():
        assert [field.name for field in dataclasses.fields(record)] == keys.split()


def test_get_include_holds_the_headers_for_a_kernel():
    assert type(ms.get_include()) is str
    ours = ROOT / "include"
    parts = [*ours.glob("matstack/device/*"), *ours.glob("matstack/detail/*")]
    for header in (ours / "matstack/device.h", *parts):
        shipped = Path(ms.get_include(), header.relative_to(ours))
        assert shipped.read_bytes() == header.read_bytes()


def test_the_fields_of_a_report():
    code = "with ms.accelerate() as report: print(*(n for n in dir(report) if n[0] != '_'))"
    assert run_python(code) == "declined taken"


def test_the_commands_and_their_flags():
    code = "import sys; from matstack.__main__ import main; sys.argv[1:] = ['--help']; main()"
    assert re.findall(r"^    (\w+) ", run_python(code), re.M) == list(COMMANDS)
    for name, flags in COMMANDS.items():
        parser = argparse.ArgumentParser(prog=name, add_help=False)
        importlib.import_module(f"matstack._commands.{name}").add_arguments(parser)
        assert parser.format_usage().split() == ["usage:", name, *flags.split()]
        if name == "bench":
            assert parser.parse_args(["--ops", *BENCH_OPS.split()]).ops == BENCH_OPS.split()


def test_the_reference_has_every_name_and_signature():
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8").replace('"', "'")
    for name, parameters in OPERATIONS.items():
        listed = re.sub(r", (/|out=None|check=True)", "", parameters).removesuffix(", *")
        common = ", ".join(option for option in ("out", "check") if f"{option}=" in parameters)
        assert re.search(rf"^\| `{name}\({re.escape(listed)}\)` .*\| {common} ?\|$", page, re.M)
    for name in (*CONTROLS, *NAMESPACES):
        assert f"`ms.{name}" in page
    for name in VARIABLES:
        assert f"`{name}`" in page


@pytest.mark.parametrize("name", [*OPERATIONS, "fuse", "scan", "accelerate", "Ragged"])
def test_a_docstring_explains_each_argument(name):
    function = getattr(ms, name)
    section = inspect.getdoc(function).partition("Args:\n")[2].partition("\n\n")[0]
    explained = re.findall(r"^    (\w+):", section, re.M)
    assert explained == list(inspect.signature(function).parameters)
