"""examples/alternating_least_squares.cpp, against NumPy and SciPy."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import matstack as ms

pytestmark = pytest.mark.once

PROGRAM = Path(ms.__file__).parents[2] / "examples" / "alternating_least_squares"
ROWS, COLS = 300, 200


def run(*arguments):
    if not PROGRAM.exists():
        pytest.skip("the C++ examples are not built")
    result = subprocess.run(
        [PROGRAM, *arguments], capture_output=True, text=True, timeout=120, check=False
    )
    if "built without matio" in result.stderr:
        pytest.skip("built without matio")
    return result


def losses(output, device):
    return np.array(re.findall(rf"{device} sweep \d+: loss (\S+)", output), dtype=float)


@pytest.fixture(params=["real", "complex"])
def fit(request, tmp_path):
    """A matrix of rank 3, the third of it that the example saw, its output and its factors."""
    random = np.random.default_rng(0)

    def factor(count):
        real = random.normal(size=(count, 3))
        return real if request.param == "real" else real + 1j * random.normal(size=(count, 3))

    whole = factor(ROWS) @ factor(COLS).T
    seen = random.random(whole.shape) < 1 / 3
    seen[0] = False
    scipy.io.mmwrite(tmp_path / "seen.mtx", scipy.sparse.coo_array(whole * seen), precision=17)
    result = run(tmp_path / "seen.mtx", tmp_path / "factors.mat")
    assert result.returncode == 0, result.stderr
    return whole, seen, result.stdout, scipy.io.loadmat(tmp_path / "factors.mat")


def test_saved_factors_have_the_printed_loss(fit):
    whole, seen, output, factors = fit
    u, v = factors["U"], factors["V"]
    assert (u.shape, v.shape) == ((ROWS, 8), (COLS, 8))
    loss = losses(output, "cpu")
    assert len(loss) == 20
    assert np.all(np.diff(loss) < 0)

    ridge = 0.1 * np.sqrt(np.mean(abs(whole[seen]) ** 2))
    error = (whole - u @ v.T) * seen
    norm = np.linalg.norm
    assert loss[-1] == pytest.approx(norm(error) ** 2 + ridge * (norm(u) ** 2 + norm(v) ** 2))
    # V was solved for last, so the gradient with respect to it is zero.
    np.testing.assert_allclose(error.T @ u.conj(), ridge * v, atol=1e-9)
    # The entries that it never saw are recovered, except in the row of which it saw nothing.
    assert norm((whole - u @ v.T)[1:]) < 0.05 * norm(whole)
    assert not u[0].any()


@pytest.mark.cuda
def test_same_loss_on_both_devices(fit):
    output = fit[2]
    np.testing.assert_allclose(losses(output, "cuda:0"), losses(output, "cpu"), rtol=1e-8)


def test_missing_file_is_named(tmp_path):
    result = run(tmp_path / "absent.mtx", tmp_path / "factors.mat")
    assert result.returncode == 1
    assert "absent.mtx" in result.stderr
