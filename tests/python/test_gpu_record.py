"""scripts/test-gpu.sh records a pass only for the source that its programs were built from.

It runs here in a small tree without git, where shell scripts stand in for the tools that it calls.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.manual import ROOT

pytestmark = pytest.mark.once

KERNEL = "src/kernels/lu.h"
PROGRAM = "build/gpu/tests/cpp/matstack_tests"
FILES = {
    KERNEL: "one",
    "src/cpu/route.cpp": "one",
    "tests/gpu_passed.json": '{"passed": [], "source": {}}',
    "examples/demo.py": "",
    "package.py": "def show_config(mode): return {'cuda_devices': 1}",
    "tools/cmake": f"""#!/bin/sh
        mkdir -p build/gpu/tests/cpp build/gpu/python/matstack
        cp {KERNEL} {PROGRAM}
        cp package.py build/gpu/python/matstack/__init__.py
        echo "# Build directory: $PWD/build/gpu" > build/gpu/CTestTestfile.cmake
        eval "$DURING_BUILD"
    """,
    "tools/ctest": '#!/bin/sh\neval "$DURING_CTEST"',
    "tools/compute-sanitizer": "#!/bin/sh\necho '[  PASSED  ] 1 test.'",
    "tests/test_gpu.py": "import pytest\n@pytest.mark.cuda\ndef test(): pass",
}


class Tree:
    def __init__(self, root):
        self.root = root

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)
        (self.root / name).chmod(0o755)

    def run(self, *stages, **variables):
        """Whether the script succeeded."""
        environment = {"PATH": f"{self.root}/tools:{os.defpath}", "PYTHON": sys.executable}
        # The script puts Python's folder first on the path, and CMake may be there too.
        for tool in ("cmake", "ctest"):
            environment[f"BASH_FUNC_{tool}%%"] = f"() {{ {self.root}/tools/{tool}; }}"
        command = [self.root / "scripts/test-gpu.sh", *stages]
        return subprocess.run(command, env=environment | variables, timeout=120).returncode == 0

    def passed(self):
        return json.loads((self.root / "tests/gpu_passed.json").read_text())["passed"]

    def report(self):
        command = [sys.executable, self.root / "scripts/gpu_record.py", "report"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def tree(tmp_path):
    tree = Tree(tmp_path / "tree")
    shutil.copytree(ROOT / "scripts", tree.root / "scripts")
    for name, text in FILES.items():
        tree.write(name, text)
    return tree


def test_passes_add_up_over_separate_calls_until_the_source_changes(tree):
    assert tree.run("build", "cpp")
    assert "No pass is recorded for: python, demo, memcheck, racecheck." in tree.report()
    assert tree.run("python", "demo", "memcheck", "racecheck")
    tree.write("src/cpu/route.cpp", "two")
    tree.write("python/matstack/__pycache__/a.pyc", "")
    assert "has passed every stage" in tree.report()

    tree.write(KERNEL, "two")
    tree.write("src/new_folder/new.cu", "")
    assert f":\n  {KERNEL}\n  src/new_folder/new.cu\n!" in tree.report()
    assert tree.run("build", "demo")
    assert tree.passed() == ["demo"]
    (tree.root / KERNEL).unlink()
    assert f":\n  {KERNEL}\n!" in tree.report()


def test_a_failure_takes_back_a_pass(tree):
    assert tree.run("build", "cpp")
    assert not tree.run("cpp", "demo", DURING_CTEST="false")
    assert tree.passed() == ["demo"]


@pytest.mark.parametrize("changed", [KERNEL, PROGRAM, "build/gpu/python/matstack/extra.py"])
def test_nothing_is_recorded_after_a_change(tree, changed, capfd):
    assert tree.run("build")
    tree.write(changed, "two")
    tree.run("cpp")
    assert tree.passed() == []
    assert changed.removeprefix("build/gpu/") in capfd.readouterr().err


@pytest.mark.parametrize("during_build", ["false", f"echo two > {KERNEL}"])
def test_nothing_is_recorded_after_a_bad_build(tree, during_build):
    assert tree.run("build")
    assert not tree.run("build", DURING_BUILD=during_build)
    tree.run("cpp")
    assert tree.passed() == []


def test_a_build_may_be_copied_in_part_to_another_tree(tree, tmp_path):
    assert tree.run("build")
    other = Tree(shutil.copytree(tree.root, tmp_path / "other"))
    (other.root / PROGRAM).unlink()
    # CTest would run the programs in the first tree.
    assert not other.run("cpp", "demo")
    assert other.passed() == ["demo"]


def test_python_needs_the_builds_package_a_gpu_and_all_its_tests(tree):
    assert tree.run("build", "python", PYTEST_ADDOPTS="-k test")
    shutil.move(tree.root / "build/gpu/python", tree.root / "installed")
    assert not tree.run("demo", PYTHONPATH=str(tree.root / "installed"))
    tree.write("package.py", FILES["package.py"].replace("1", "0"))
    assert not tree.run("build", "demo")
    assert tree.passed() == []
