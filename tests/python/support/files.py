"""Runs matstack-convert, and makes files for it."""

import contextlib
import io
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import matstack as ms

BANNER = "%%MatrixMarket matrix "


class Converter:
    def __init__(self, folder):
        build = Path(ms.__file__).parents[2]
        path = f"{build}{os.pathsep}{os.environ['PATH']}"
        self.program, self.folder = shutil.which("matstack-convert", path=path), folder
        if self.program is None:
            pytest.skip("matstack-convert is not built")

    def run(self, *arguments, prefix=()):
        command = [*prefix, self.program, *arguments]
        result = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=60, check=False
        )
        if "built without matio" in result.stderr:
            pytest.skip("built without matio")
        if "built without zlib" in result.stderr:
            pytest.skip("built without zlib")
        return result

    def __call__(self, source, target, *options):
        result = self.run(source, target, *options)
        assert (result.returncode, result.stderr) == (0, "")
        return self.folder / target

    def read(self, source, variable=""):
        return np.load(self(source, "read.npy", "--variable", variable))

    def error(self, source, *options, target="refused.npy"):
        result = self.run(source, target, *options)
        assert result.returncode == 1, result.stderr
        assert result.stderr.count("\n") == 1
        assert f"{source}: " in result.stderr or f"{target}: " in result.stderr
        assert not (self.folder / target).exists()
        return result.stderr

    def file(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


def npy_bytes(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def mat_bytes(variables, **options):
    scipy.io.savemat(stream := io.BytesIO(), variables, **options)
    return stream.getvalue()


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@contextlib.contextmanager
def new_hdf5_mat(h5py, path):
    with h5py.File(path, "w", userblock_size=512) as file:
        yield file
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def with_class(node, kind):
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node
