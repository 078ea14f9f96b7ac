"""NVRTC, with no options or headers but those that it is given. It needs no GPU."""

import ctypes
import shutil
from pathlib import Path

import pytest


def find_nvcc():
    return shutil.which("nvcc") or pytest.skip("no CUDA toolkit")


def compile_to_cubin(source, options):
    nvrtc = ctypes.CDLL(Path(find_nvcc()).resolve().parents[1] / "lib64" / "libnvrtc.so")
    program = ctypes.c_void_p()
    assert (
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"test.cu", 0, None, None)
        == 0
    )

    def fetch(what):
        size = ctypes.c_size_t()
        nvrtc[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        nvrtc[f"nvrtcGet{what}"](program, buffer)
        return buffer

    words = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    error = nvrtc.nvrtcCompileProgram(program, len(options), words)
    log, cubin = fetch("ProgramLog").value.decode(), fetch("CUBIN").raw
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert not error, log
    assert not log
    return cubin
