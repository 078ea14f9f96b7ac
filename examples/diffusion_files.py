"""Reads a diffusion-MRI scan: a NIfTI volume, with .bval and .bvec files beside it."""

import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError


class BadScanError(Exception):
    """Its message tells the user what is wrong with which file."""


class Scan(NamedTuple):
    signal: np.ndarray  # (x, y, z, measurements)
    affine: np.ndarray
    b_values: np.ndarray  # (measurements,), in s/mm²
    directions: np.ndarray  # (measurements, 3)


def read_scan(path: Path) -> Scan:
    try:
        image = nibabel.load(path)
        signal = image.get_fdata(dtype=np.float32)
    except (OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise BadScanError(f"cannot read {path} as a NIfTI volume: {error}") from error
    if signal.ndim != 4:
        raise BadScanError(f"{path} has shape {signal.shape}, expected (x, y, z, measurements)")

    uncompressed = path.with_name(path.name.removesuffix(".gz"))
    bval, bvec = uncompressed.with_suffix(".bval"), uncompressed.with_suffix(".bvec")
    b_values = _read_table(bval, signal.shape[3], 1)[:, 0]
    directions = _read_table(bvec, signal.shape[3], 3)
    # A measurement without diffusion weighting has no direction, and some files say so with NaN.
    directions[b_values == 0] = 0
    for table, values in [(bval, b_values), (bvec, directions)]:
        if not np.isfinite(values).all():
            raise BadScanError(f"{table} holds NaN or infinity")
    return Scan(signal, image.affine, b_values, directions)


def _read_table(path: Path, rows: int, columns: int) -> np.ndarray:
    """Accepts the table or its transpose: tools differ."""
    try:
        with warnings.catch_warnings(action="ignore"):  # An empty file is reported below.
            table = np.loadtxt(path, ndmin=2)
    except (OSError, ValueError) as error:
        raise BadScanError(f"cannot read {path}: {error}") from error
    if table.shape == (rows, columns):
        return table
    if table.shape == (columns, rows):
        return table.T
    raise BadScanError(
        f"{path} has shape {table.shape}, expected ({rows}, {columns}) or ({columns}, {rows})"
    )
