"""Fit a diffusion tensor to each voxel of a NIfTI volume, and check the fit against NumPy.

The model is log(signal) = log(S0) - b gᵀ D g. Weighting by the signal gives each voxel a
least-squares problem of its own, and then D's eigenvalues give its anisotropy.
"""

import argparse
import sys
from pathlib import Path

import nibabel
import numpy as np
from diffusion_files import BadScanError, read_scan
from side_by_side import add_timing_options, compare

import matstack as ms

UNKNOWNS = 7
# Where the six distinct elements, in the design's order, go in a 3x3 tensor.
TENSOR_ELEMENTS = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])
# Unfused, each voxel's matrix takes memory.
VOXELS_AT_ONCE = 1 << 14
# The logarithm needs a positive signal. This floor is relative to the voxel's largest.
SIGNAL_FLOOR = 1e-3
TOLERANCE = 1e-9


def design_matrix(scan):
    """With b in ms/µm², so that D is in µm²/ms and all columns are of a size."""
    x, y, z = scan.directions.T
    quadratic = np.stack([x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z], axis=1)
    design = np.column_stack([-scan.b_values[:, None] / 1000 * quadratic, np.ones_like(x)])
    if np.linalg.matrix_rank(design) < UNKNOWNS:
        raise BadScanError("a tensor needs at least six distinct directions and two b-values")
    return design


def weighted_problems(xp, signal, design):
    """A matrix and a right-hand side for each voxel, whose signal is a column."""
    weights = (signal / xp.amax(signal, -2)[..., None]).clip(min=SIGNAL_FLOOR)
    return weights * design, weights * xp.log(weights)


@ms.fuse
def fit_with_matstack(signal, design):
    """Each tensor's eigenvalues, ascending. The voxels' matrices never reach memory."""
    a, b = weighted_problems(signal.__array_namespace__(), signal, design)
    return ms.eigvalsh(ms.lstsq(a, b, full_rank=True).solution[..., 0][..., TENSOR_ELEMENTS])


def fit_plainly(xp, signal, design):
    eigenvalues = []
    for first in range(0, len(signal), VOXELS_AT_ONCE):
        a, b = weighted_problems(xp, signal[first : first + VOXELS_AT_ONCE], design)
        q, r = xp.linalg.qr(a)
        tensors = xp.linalg.solve(r, q.mT @ b)[..., 0][..., TENSOR_ELEMENTS]
        eigenvalues.append(xp.linalg.eigvalsh(tensors))
    return xp.concatenate(eigenvalues)


def fractional_anisotropy(eigenvalues):
    eigenvalues = eigenvalues.clip(min=0)
    spread = 1.5 * ((eigenvalues - eigenvalues.mean(1, keepdims=True)) ** 2).sum(1)
    return np.sqrt(spread / (eigenvalues**2).sum(1).clip(min=np.finfo(float).tiny))


def analyse(arguments):
    scan = read_scan(arguments.volume)
    design = design_matrix(scan)
    usable = np.isfinite(scan.signal).all(axis=3) & (scan.signal > 0).any(axis=3)
    if not usable.any():
        raise BadScanError(f"{arguments.volume} has no voxel with a finite, positive signal")
    signal = scan.signal[usable].astype(np.float64)[..., None]

    print(f"{len(signal)} voxels, {len(design)} measurements each")
    eigenvalues = compare(
        fit_with_matstack, fit_plainly, [signal, design], arguments, tolerance=TOLERANCE
    )
    anisotropy = np.zeros(usable.shape, np.float32)
    anisotropy[usable] = fractional_anisotropy(eigenvalues)
    print(f"median diffusivity: {np.median(eigenvalues.mean(1)):.4f} um^2/ms")
    print(f"median fractional anisotropy: {np.median(anisotropy[usable]):.4f}")
    if arguments.output:
        nibabel.save(nibabel.Nifti1Image(anisotropy, scan.affine), arguments.output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volume", type=Path, help="a .nii or .nii.gz, beside its .bval and .bvec")
    add_timing_options(parser)
    parser.add_argument("--output", type=Path, help="a .nii to save the anisotropy map in")
    arguments = parser.parse_args()
    try:
        analyse(arguments)
    except (BadScanError, OSError, nibabel.filebasedimages.ImageFileError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
