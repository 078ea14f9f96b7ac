"""Fit a diffusion tensor to each voxel of a NIfTI volume, and check the fit against NumPy.

The model is log(signal) = log(S0) - b gᵀ D g. Weighting by the signal gives each voxel a
least-squares problem of its own, and then D's eigenvalues give its anisotropy.
"""

import argparse
import sys
import time
from pathlib import Path

import nibabel
import numpy as np
from diffusion_files import BadScanError, read_scan

import matstack as ms

UNKNOWNS = 7
# Where the six distinct elements, in the design's order, go in a 3x3 tensor.
TENSOR_ELEMENTS = [0, 3, 4, 3, 1, 5, 4, 5, 2]
VOXELS_AT_ONCE = 1 << 15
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


def weighted_problems(design, signal):
    """A matrix and a right-hand side for each voxel."""
    signal = signal.astype(np.float64)[:, :, None]
    weights = np.maximum(signal / signal.max(axis=1, keepdims=True), SIGNAL_FLOOR)
    return weights * design, weights * np.log(weights)


def as_tensors(coefficients):
    return coefficients[:, TENSOR_ELEMENTS, 0].reshape(-1, 3, 3)


def fit_with_matstack(a, b):
    """Each tensor's eigenvalues, ascending."""
    coefficients = ms.lstsq(a, b, full_rank=True).solution
    return ms.eigh(as_tensors(coefficients)).eigenvalues


def fit_with_numpy(a, b):
    q, r = np.linalg.qr(a)
    return np.linalg.eigvalsh(as_tensors(np.linalg.solve(r, q.mT @ b)))


def fit_on(device):
    if device == "cpu":
        return fit_with_matstack
    try:
        import torch
    except ImportError:
        sys.exit("error: --device cuda needs PyTorch")
    if not (torch.cuda.is_available() and ms.show_config(mode="dicts")["cuda_devices"]):
        sys.exit("error: --device cuda needs a GPU, and PyTorch and matstack built with CUDA")
    return lambda *arrays: fit_with_matstack(*(torch.from_numpy(x).cuda() for x in arrays)).cpu()


def fit_all(fit, design, signal):
    """Return each voxel's ascending eigenvalues, and the seconds spent in `fit`."""
    fit(*weighted_problems(design, signal[:1]))  # Loads libraries and starts the device.
    eigenvalues, seconds = [], 0.0
    for first in range(0, len(signal), VOXELS_AT_ONCE):
        problems = weighted_problems(design, signal[first : first + VOXELS_AT_ONCE])
        start = time.perf_counter()
        eigenvalues.append(np.asarray(fit(*problems)))
        seconds += time.perf_counter() - start
    return np.concatenate(eigenvalues), seconds


def fractional_anisotropy(eigenvalues):
    eigenvalues = eigenvalues.clip(min=0)
    spread = 1.5 * ((eigenvalues - eigenvalues.mean(1, keepdims=True)) ** 2).sum(1)
    return np.sqrt(spread / (eigenvalues**2).sum(1).clip(min=np.finfo(float).tiny))


def analyse(volume, device, output):
    scan = read_scan(volume)
    design = design_matrix(scan)
    usable = np.isfinite(scan.signal).all(axis=3) & (scan.signal > 0).any(axis=3)
    if not usable.any():
        raise BadScanError(f"{volume} has no voxel with a finite, positive signal")
    signal = scan.signal[usable]

    eigenvalues, seconds = fit_all(fit_on(device), design, signal)
    expected, numpy_seconds = fit_all(fit_with_numpy, design, signal)
    difference = np.abs(eigenvalues - expected).max()
    anisotropy = np.zeros(usable.shape, np.float32)
    anisotropy[usable] = fractional_anisotropy(eigenvalues)

    print(f"{len(signal)} voxels, {len(design)} measurements each")
    print(f"median diffusivity: {np.median(eigenvalues.mean(1)):.4f} um^2/ms")
    print(f"median fractional anisotropy: {np.median(anisotropy[usable]):.4f}")
    print(f"matstack on {device}: {seconds * 1e3:.2f} ms, NumPy: {numpy_seconds * 1e3:.2f} ms")
    print(f"largest difference from NumPy's eigenvalues: {difference:.1e} um^2/ms")
    if not difference <= TOLERANCE:
        sys.exit("error: the two fits disagree")
    if output:
        nibabel.save(nibabel.Nifti1Image(anisotropy, scan.affine), output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volume", type=Path, help="a .nii or .nii.gz, beside its .bval and .bvec")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--output", type=Path, help="a .nii to save the anisotropy map in")
    arguments = parser.parse_args()
    try:
        analyse(arguments.volume, arguments.device, arguments.output)
    except (BadScanError, OSError, nibabel.filebasedimages.ImageFileError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
