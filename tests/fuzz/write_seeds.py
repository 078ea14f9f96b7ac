"""Writes a small file of each kind to a folder, for the fuzzer to start from."""

import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

folder = Path(sys.argv[1])
square = np.arange(9).reshape(3, 3)

for code in ("?", "i1", ">u2", "<u8", "f2", ">f8", "c8"):
    np.save(folder / f"{np.dtype(code)}.npy", square.astype(code).T)

matrices = {
    "general": square / 7,
    "symmetric": square + square.T,
    "skew": square - square.T,
    "hermitian": square + square.T + 1j * (square - square.T),
}
for name, matrix in matrices.items():
    scipy.io.mmwrite(folder / f"dense_{name}.mtx", matrix)
    scipy.io.mmwrite(folder / f"sparse_{name}.mtx", scipy.sparse.coo_array(matrix))
scipy.io.mmwrite(folder / "pattern.mtx", scipy.sparse.coo_array(square), field="pattern")

variables = {
    "complex": square * 1j,
    "logical": square > 3,
    "sparse": scipy.sparse.csc_array(square * 1j),
    "logical_sparse": scipy.sparse.csc_array(square > 3),
    "struct": {"x": np.int16(1), "text": "abc", "inner": {"y": scipy.sparse.eye_array(2)}},
    "cell": np.array([1.5, "abc", np.eye(2, dtype="f4")], dtype=object),
}
for name, value in variables.items():
    scipy.io.savemat(folder / f"{name}.mat", {"a": value})
    scipy.io.savemat(folder / f"{name}_compressed.mat", {"b": 1, "a": value}, do_compression=True)
for name in ("complex", "sparse"):
    scipy.io.savemat(folder / f"{name}_4.mat", {"b": "text", "a": variables[name]}, format="4")
