"""The examples, run as a user runs them."""

import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.once

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
# In µm²/ms.
EIGENVALUES = np.array([1.7, 0.4, 0.3])


def run(example, *arguments):
    command = [sys.executable, EXAMPLES / example, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def figure(label, output):
    return float(re.search(rf"{label}[^:]*: (\S+)", output).group(1))


@pytest.fixture
def nibabel():
    return pytest.importorskip("nibabel")


@pytest.fixture
def scan(nibabel, tmp_path, rng):
    """Eight noiseless voxels of one known tensor, but for an empty one."""
    directions = rng.standard_normal((20, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    b_values = np.r_[0, np.full(19, 1000)]
    axes = np.linalg.qr(rng.standard_normal((3, 3))).Q
    decay = np.exp(-b_values / 1000 * ((directions @ axes) ** 2 @ EIGENVALUES))
    signal = np.tile(900 * decay, (2, 2, 2, 1))
    signal[0, 0, 0] = 0
    nibabel.save(nibabel.Nifti1Image(signal, np.eye(4)), tmp_path / "scan.nii")
    np.savetxt(tmp_path / "scan.bval", b_values)
    np.savetxt(tmp_path / "scan.bvec", directions)
    return tmp_path / "scan.nii"


@pytest.mark.parametrize("where", DEVICES)
def test_the_demo(where):
    done = run("demo.py", "--scale", "0.01")
    assert done.returncode == 0, done.stdout + done.stderr
    for function in ("solve", "inv", "svd"):
        assert re.search(rf"{function} +complex128 .* {where} ", done.stdout)


@pytest.mark.parametrize("where", DEVICES)
def test_the_beamformer_removes_the_interferers(where):
    done = run("mvdr_beamformer.py", "--count", "2", "--device", where)
    assert done.returncode == 0, done.stderr
    # The talker has power 1, each interferer 0.25 and the hiss 0.01.
    assert figure("before", done.stdout) == pytest.approx(-10 * np.log10(0.51), abs=0.2)
    assert figure("after", done.stdout) > 15


@pytest.mark.parametrize("where", DEVICES)
def test_detection_over_ideal_channels_has_the_textbook_error_rate(tmp_path, where):
    np.save(tmp_path / "channels.npy", np.tile(np.eye(3, 2), (20_000, 1, 1)))
    done = run("mimo_detection.py", tmp_path / "channels.npy", "--device", where)
    assert done.returncode == 0, done.stderr
    # 16-QAM at 10 dB.
    expected = 1 - (1 - 0.75 * math.erfc(1)) ** 2
    assert figure("error rate", done.stdout) == pytest.approx(expected, abs=0.008)


def test_detection_over_generated_channels():
    pytest.importorskip("jax")
    done = run("mimo_detection.py", "--count", "2000", "--jax")
    assert done.returncode == 0, done.stderr
    assert figure("jax.jit", done.stdout) > 0
    assert 0 < figure("error rate", done.stdout) < 0.03


@pytest.mark.parametrize("where", DEVICES)
def test_the_kalman_filters_beat_their_measurements(where):
    done = run("kalman_filters.py", "--count", "2000", "--device", where)
    assert done.returncode == 0, done.stderr
    assert figure("of a measurement", done.stdout) == pytest.approx(1, abs=0.05)
    # The Riccati equation gives 0.6 if no measurement is missed.
    assert 0.6 < figure("filtered", done.stdout) < 0.72


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("where", DEVICES)
def test_alignment_learns_to_ignore_the_loose_landmarks(where):
    done = run("rigid_alignment.py", "--count", "500", "--device", where)
    assert done.returncode == 0, done.stderr
    weights = np.array(done.stdout.split("weights:")[1].split(), float)
    assert weights[:2].max() < 0.02 < 0.1 < weights[2:].min()
    # What the noise alone leaves: a normal vector in 3D has a mean length of √(8/π).
    floor = np.sqrt(8 / np.pi) * (2 * 0.5 + 6 * 0.01) / 8
    assert figure("after", done.stdout) == pytest.approx(floor, rel=0.06)
    assert figure("before", done.stdout) > 1.3 * floor


@pytest.mark.parametrize(
    ("example", "content", "complaint"),
    [
        ("kalman_filters.py", None, "cannot read .*No such file"),
        ("kalman_filters.py", np.ones((4, 3, 2), complex), "cannot read .*complex"),
        ("kalman_filters.py", np.ones((4, 3, 3)), "3 coordinates, expected 2"),
        ("mimo_detection.py", np.ones((4, 3)), r"\(4, 3\), expected \(channels, antennas"),
        ("mvdr_beamformer.py", np.ones((1, 1, 4, 6)), "twice as many frames"),
        ("mvdr_beamformer.py", np.zeros((1, 1, 2, 6)), "not positive definite"),
    ],
    ids=["missing", "complex", "3d", "no-batch", "short", "silence"],
)
def test_a_bad_array_is_explained(tmp_path, example, content, complaint):
    if content is not None:
        np.save(tmp_path / "input.npy", content)
    done = run(example, tmp_path / "input.npy")
    assert done.returncode == 1
    assert re.match(f"error: .*{complaint}", done.stderr)


@pytest.mark.parametrize("where", DEVICES)
def test_a_known_tensor_is_recovered(nibabel, scan, where):
    output = scan.with_name("anisotropy.nii")
    done = run("diffusion_tensor.py", scan, "--device", where, "--output", output)
    assert done.returncode == 0, done.stderr
    assert figure("diffusivity", done.stdout) == pytest.approx(EIGENVALUES.mean(), abs=1e-4)
    expected = np.sqrt(1.5 * EIGENVALUES.var() / (EIGENVALUES**2).mean())
    assert nibabel.load(output).get_fdata().ravel() == pytest.approx([0] + 7 * [expected], abs=1e-5)


@pytest.mark.usefixtures("nibabel")
@pytest.mark.parametrize("where", DEVICES)
@pytest.mark.parametrize("volume", ["small_64D.nii", "small_101D.nii.gz"])
def test_real_scans_agree_with_numpy(data, volume, where):
    done = run("diffusion_tensor.py", data / "dmri" / volume, "--device", where)
    assert done.returncode == 0, done.stderr
    assert figure("difference", done.stdout) < 1e-9
    # Brain tissue, and no more than free water.
    assert 0.3 < figure("diffusivity", done.stdout) < 3


@pytest.mark.parametrize(
    ("suffix", "content", "complaint"),
    [
        (".nii", None, "cannot read .*scan.nii"),
        (".nii", "not a volume", "cannot read .*scan.nii"),
        (".bval", None, "cannot read .*scan.bval"),
        (".bval", "0 1000", r"scan.bval has shape \(1, 2\), expected \(20, 1\)"),
        (".bvec", "x y z", "cannot read .*scan.bvec"),
        (".bvec", "nan 0 0\n" * 20, "scan.bvec holds NaN"),
        (".bvec", "1 0 0\n" * 20, "six distinct directions"),
    ],
    ids=["no-volume", "text", "no-bval", "short-bval", "words", "nan", "one-direction"],
)
def test_a_bad_file_is_explained(scan, suffix, content, complaint):
    spoiled = scan.with_suffix(suffix)
    spoiled.unlink()
    if content is not None:
        spoiled.write_text(content)
    done = run("diffusion_tensor.py", scan)
    assert done.returncode == 1
    assert re.match(f"error: .*{complaint}", done.stderr)


@pytest.mark.cuda
def test_element_stresses_in_a_cupy_kernel():
    pytest.importorskip("cupy")
    result = run("element_stresses.py", "--elements", "10000")
    assert result.returncode == 0, result.stderr
    assert figure("Largest difference", result.stdout) < 1e-11


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("where", DEVICES)
def test_the_pulse_learns_to_flip_every_qubit(where):
    done = run("quantum_control.py", "--count", "21", "--device", where)
    assert done.returncode == 0, done.stderr
    assert figure("before", done.stdout) > 0.3
    assert figure("after", done.stdout) < 0.01
