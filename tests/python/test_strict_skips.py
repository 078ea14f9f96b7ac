"""MATSTACK_STRICT_SKIPS fails the skips that are not on the list, and no others."""

import os
import shutil
import subprocess
import sys

import pytest

from support.manual import ROOT

pytestmark = pytest.mark.once

SUPPORT = ROOT / "tests/python/support"
SKIPS = {
    "module": "pytest.importorskip('absent')\ndef test(): pass",
    "body": "def test(): pytest.skip('absent')",
    "mark": "@pytest.mark.skipif(True, reason='absent')\ndef test(): pass",
    "fixture": "@pytest.fixture\ndef f(): pytest.skip('absent')\ndef test(f): pass",
    "reason_of_another_test": "def test(): pytest.skip(\"could not import 'paddle'\")",
    "data": "def test(): pytest.skip('no test data')",
    "listed": "def test(): pytest.skip('torch has no negative strides')",
    "expected_failure": "@pytest.mark.xfail\ndef test(): assert False",
}
NEVER_ALLOWED = {"module", "body", "mark", "fixture", "reason_of_another_test"}


def run(folder, tables, *command):
    environment = os.environ | {"MATSTACK_STRICT_SKIPS": tables, "PYTEST_ADDOPTS": ""}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize(
    ("tables", "workers", "refused"),
    [
        ("", "0", set()),
        ("1", "0", NEVER_ALLOWED | {"data"}),
        ("no-paddle no-data", "1", NEVER_ALLOWED),
    ],
)
def test_pytest(tmp_path, monkeypatch, tables, workers, refused):
    folder = tmp_path / "tests/python"
    folder.mkdir(parents=True)
    for name, code in SKIPS.items():
        (folder / f"test_{name}.py").write_text(f"import pytest\n{code}\n")
    # The real conftest.py is what must load the plugin.
    shutil.copy(SUPPORT.parent / "conftest.py", folder)
    monkeypatch.setenv("PYTHONPATH", str(SUPPORT.parent), prepend=os.pathsep)
    options = ["-q", "-n", workers, "--continue-on-collection-errors"]
    result = run(tmp_path, tables, sys.executable, "-m", "pytest", *options)
    summary = [line for line in result.stdout.splitlines() if line.startswith(("FAILED", "ERROR"))]
    failed = {name for name in SKIPS if any(f"test_{name}.py" in line for line in summary)}
    assert (failed, result.returncode) == (refused, 1 if refused else 0), result.stdout


# What GoogleTest prints under --gtest_brief.
GOOGLETEST = "a_test.cpp:9: Skipped\n{}\n[  PASSED  ] 0 tests.\n[  SKIPPED ] 1 test.\n"


@pytest.mark.parametrize(
    ("name", "output", "allowed"),
    [
        ("api", "[  PASSED  ] 1 test.", True),
        ("api", GOOGLETEST.format("no test data"), True),
        ("api", GOOGLETEST.format("built without matio"), False),
        ("api", "[  SKIPPED ] 1 test.", False),
        ("sparse_avx512", "MATSTACK_ISA is avx512", True),
        ("sparse_baseline", "MATSTACK_ISA is baseline", False),
    ],
)
def test_ctest(tmp_path, name, output, allowed):
    (tmp_path / "output").write_text(output)
    (tmp_path / "CTestTestfile.cmake").write_text(
        f"add_test({name} cat output)\n"
        f"set_tests_properties({name} PROPERTIES SKIP_REGULAR_EXPRESSION MATSTACK_ISA)\n"
    )
    ctest = shutil.which("ctest", path=f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    assert run(tmp_path, "", ctest, "--output-junit", "report.xml").returncode == 0
    result = run(tmp_path, "no-data", sys.executable, SUPPORT / "skips.py", "report.xml")
    assert result.returncode == (0 if allowed else 1)
    assert (f"{name} was skipped" in result.stderr) != allowed
