"""The structs of XLA and of DLPack that the module declares by hand agree with the real headers."""

import os
import subprocess

import pytest

from support.manual import ROOT

pytestmark = pytest.mark.once


def assert_compiles(name, folders):
    includes = [f"-I{folder}" for folder in (ROOT / "python/src", *folders)]
    source = ROOT / "tests/python/layouts" / name
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", *includes, source]
    compiled = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert compiled.returncode == 0, compiled.stderr


def test_xla():
    assert_compiles("xla.cpp", [pytest.importorskip("jax.ffi").include_dir()])


def test_dlpack(torch):
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip("needs PyTorch 2.10")
    from torch.utils.cpp_extension import include_paths

    assert_compiles("dlpack.cpp", include_paths())
