"""What a type checker makes of a program's calls, from the stubs that the build writes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import matstack as ms

pytestmark = pytest.mark.once

# These libraries take most of a minute to read, and no public signature names them.
SETTINGS = """
[mypy]
strict = True
[mypy-torch.*,jax.*,dask.*,matplotlib.*]
follow_imports = skip
follow_imports_for_stubs = True
"""
# An ignore that is not needed is an error too.
PROGRAM = """
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import matstack as ms

class Tensor:
    def __dlpack_device__(self) -> tuple[int, int]: return 1, 0
    def __array__(self) -> NDArray[Any]: return np.eye(2)

class Frame:
    def __array__(self) -> NDArray[Any]: return np.eye(2)

a, t = np.eye(2, dtype=np.int64), Tensor()
assert_type(ms.inv(a), NDArray[Any])
assert_type(ms.inv([[1.0]]), NDArray[Any])
assert_type(ms.inv(Frame()), NDArray[Any])
assert_type(ms.inv(t, out=t), Tensor)
assert_type(ms.solve([[1.0]], t), Tensor)
assert_type(ms.solve(t, [1.0]), Tensor)
assert_type(ms.eigh(t).eigenvectors, Tensor)
assert_type(ms.qr(t, mode="r"), Tensor)
assert_type(ms.qr(a).Q, NDArray[Any])
assert_type(ms.pinv(t, rtol=1e-3), Tensor)
assert_type(ms.matrix_power(t, 2), Tensor)
(u, s, vh), status = ms.with_status.svd(t)
assert_type([u, s, vh, status], list[Tensor])
assert_type(ms.solve(ms.Ragged([a]), a), Any)
assert_type(ms.get_num_threads(), int)
assert_type(ms.__version__, str)
with ms.accelerate(everything=True) as report:
    assert_type(report.taken["numpy.matmul"], int)

ms.inv("hello")  # type: ignore[call-overload]
ms.solve(a, None)  # type: ignore[call-overload]
ms.with_status.inv("hello")  # type: ignore[call-overload]
ms.inv(t, upper=True)  # type: ignore[call-overload]
"""


def test_an_array_keeps_its_class_and_a_string_is_refused(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text(SETTINGS)
    environment = {**os.environ, "PYTHONPATH": str(Path(ms.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_stub_has_every_public_name():
    stub = Path(ms._native.__file__).with_name("__init__.pyi").read_text(encoding="utf-8")
    assert [x for x in ms.__all__ if f"def {x}(" not in stub and f" as {x}\n" not in stub] == []
