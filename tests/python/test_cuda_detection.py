"""What the build makes of a machine's cards and toolkit, which mock programs describe."""

import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

FIND_GPU = Path(__file__).resolve().parents[2] / "cmake" / "FindGpu.cmake"
KNOWN = {
    "12.2": [50, 60, 70, 75, 80, 86, 89, 90],
    "12.4": [50, 60, 70, 75, 80, 86, 89, 90],
    "13.0": [75, 80, 86, 89, 90, 100, 110, 103, 120, 121],
}
# The mock compiles nothing, so CMake's own trials of it are replaced.
SCRIPT = f"""
cmake_minimum_required(VERSION 3.25)
set(CMAKE_MODULE_PATH ${{CMAKE_CURRENT_LIST_DIR}})
macro(enable_language)
endmacro()
macro(find_package)
  set(CUDAToolkit_INCLUDE_DIRS ${{CMAKE_MODULE_PATH}})
endmacro()
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
set(CMAKE_PROGRAM_PATH ${{CMAKE_CURRENT_LIST_DIR}})
include({FIND_GPU})
file(WRITE outcome
  "${{MATSTACK_WITH_CUDA}}|${{CMAKE_CUDA_ARCHITECTURES}}|${{MATSTACK_WHY_NO_CUDA}}")
"""


class Machine:
    def __init__(self, folder, cards, toolkit):
        self.folder = folder
        self._program("nvidia-smi", "\n".join(f"echo {card}" for card in cards) or "exit 9")
        (folder / "find.cmake").write_text(SCRIPT)
        (folder / "CheckLanguage.cmake").write_text(
            "macro(check_language)\nset(CMAKE_CUDA_COMPILER nvcc)\nendmacro()\n"
        )
        if toolkit:
            known = " ".join(f"compute_{number}" for number in KNOWN[toolkit])
            version = f"Cuda compilation tools, release {toolkit}, V{toolkit}.1"
            self._program("nvcc", f'[ "$1" = --version ] && echo {version} || echo {known}')
            (folder / "cublas_v2.h").touch()
            (folder / "cusolverDn.h").write_text("cusolverDnXgeev" if toolkit == "13.0" else "")

    def _program(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def configure(self, *flags, start=(), **environment):
        """Returns CMake's messages, without its line breaks."""
        search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.result = subprocess.run(
            [*start, shutil.which("cmake", path=search), *flags, "-P", "find.cmake"],
            cwd=self.folder,
            env={"PATH": str(self.folder), **environment},
            capture_output=True,
            text=True,
            check=False,
        )
        return " ".join(self.result.stderr.split())

    def outcome(self):
        """Whether CUDA is built, for which architectures, and why not."""
        assert self.result.returncode == 0, self.result.stderr
        return (self.folder / "outcome").read_text().split("|")


@pytest.mark.parametrize(
    ("cards", "toolkit", "architectures", "remark"),
    [
        (["9.0", "9.0", "8.6"], "13.0", "90;86", ""),
        (["12.0"], "13.0", "120", ""),
        (["7.0"], "12.4", "70", "no Xgeev or XsyevBatched"),
        (["12.0"], "12.4", "90-virtual", "sm_120 card, so it gets PTX for sm_90"),
        (["7.0", "8.0"], "13.0", "80", "CUDA 13.0 cannot build for the sm_70 card"),
    ],
)
def test_what_can_be_built_is_built(tmp_path, cards, toolkit, architectures, remark):
    machine = Machine(tmp_path, cards, toolkit)
    messages = machine.configure()
    assert machine.outcome() == ["ON", architectures, ""]
    assert remark in messages
    assert bool(remark) == bool(messages)


OBSTACLES = pytest.mark.parametrize(
    ("card", "toolkit", "reason"),
    [
        ("7.0", "13.0", "CUDA 13.0 cannot build for the sm_70 card"),
        ("6.1", "12.4", "The sm_61 card is too old"),
        ("8.0", "12.2", "CUDA 12.2, and matstack needs 12.4"),
        ("8.0", None, "no nvcc"),
    ],
)


@OBSTACLES
def test_an_automatic_build_falls_back_and_says_why(tmp_path, card, toolkit, reason):
    machine = Machine(tmp_path, [card], toolkit)
    assert reason in machine.configure()
    built, _, why_not = machine.outcome()
    assert built == "OFF"
    assert reason in why_not


@OBSTACLES
def test_a_build_that_asks_for_cuda_gets_one_error(tmp_path, card, toolkit, reason):
    machine = Machine(tmp_path, [card], toolkit)
    messages = machine.configure(MATSTACK_CUDA="ON")
    assert machine.result.returncode != 0
    assert reason in messages
    assert messages.count("CMake Error") == 1


def test_a_toolkit_without_cusolver(tmp_path):
    machine = Machine(tmp_path, ["8.0"], "13.0")
    (tmp_path / "cusolverDn.h").unlink()
    assert "has no cusolverDn.h" in machine.configure()
    assert machine.outcome()[0] == "OFF"


def test_with_no_card(tmp_path):
    machine = Machine(tmp_path, [], "13.0")
    assert machine.configure() == ""
    assert machine.outcome() == ["OFF", "", "The build found no GPU."]
    machine.configure(MATSTACK_CUDA="ON")
    assert machine.outcome() == ["ON", "75", ""]


def test_named_architectures_outrank_the_cards(tmp_path):
    machine = Machine(tmp_path, ["7.0"], "13.0")
    machine.configure("-DCMAKE_CUDA_ARCHITECTURES=90")
    assert machine.outcome() == ["ON", "90", ""]


def test_under_pip_the_reason_reaches_the_terminal(tmp_path):
    machine = Machine(tmp_path, ["7.0"], "13.0")
    screen, terminal = pty.openpty()
    # A new session takes the first terminal that it opens for its own.
    adopt = f"os.setsid(); os.open({os.ttyname(terminal)!r}, os.O_RDWR)"
    launch = f"import os, sys; {adopt}; os.execv(sys.argv[1], sys.argv[1:])"
    with open(screen, "rb", buffering=0) as shown, open(terminal, "rb"):
        machine.configure("-DSKBUILD=2", start=[sys.executable, "-c", launch])
        os.set_blocking(screen, False)
        assert b"CPU alone. CUDA 13.0 cannot build for the sm_70 card" in (shown.read(1000) or b"")


def test_under_pip_a_terminal_is_not_needed(tmp_path):
    machine = Machine(tmp_path, ["7.0"], "13.0")
    machine.configure("-DSKBUILD=2", start=[shutil.which("setsid"), "--wait"])
    assert machine.outcome()[0] == "OFF"
