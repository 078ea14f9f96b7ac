"""Each row of the tables in docs/migrating.md."""

import re

import numpy as np
import pytest
import scipy.linalg

import matstack as ms
from support.manual import ROOT

pytestmark = pytest.mark.once

PAGE = (ROOT / "docs/migrating.md").read_text(encoding="utf-8")
ROWS = [line.split("|")[1:-1] for line in re.findall(r"^\| `ms\..*", PAGE, re.M)]
CELLS = [
    (row[0].strip(" `"), library, cell.strip(" `"))
    for row in ROWS
    for library, cell in zip(("numpy", "scipy", "torch"), row[1:], strict=True)
    if cell.strip()
]
SPD = np.array([[2.0, 1], [1, 2]])


def comparable(call, result):
    parts = [np.asarray(x) for x in (result if isinstance(result, tuple) else [result])]
    if call.startswith("ms.eig("):
        order = np.argsort(parts[0].real + 1e-3 * parts[0].imag)
        parts = [x[..., order] for x in parts]
    if call.startswith(("ms.eig(", "ms.eigh(")):
        return [parts[0], abs(parts[1])]
    return [abs(x) for x in parts] if call.startswith(("ms.qr", "ms.svd(")) else parts


@pytest.mark.parametrize(("ours", "library", "theirs"), CELLS)
def test_the_same_call(request, rng, ours, library, theirs):
    shapes = {"a": (5, 5), "b": (5, 2), "tall": (5, 3), "bands": (4, 5), "v": (7, 5)}
    if re.search(r"\bv\b", ours):
        shapes["a"] = (7, 5, 5)
    names = {name: rng.standard_normal(shape) for name, shape in shapes.items()}
    names["h"] = names["b"] @ names["b"].T + np.eye(5)
    names["low"] = np.linalg.cholesky(names["h"])
    found = eval(ours, {"ms": ms, **names})
    if library == "torch":
        torch = request.getfixturevalue("torch")
        names = {name: torch.from_numpy(x) for name, x in names.items()}
        names |= {**vars(torch.linalg), "torch": torch}
    else:
        names |= {**vars(np.linalg if library == "numpy" else scipy.linalg), "np": np}
    for x, y in zip(comparable(ours, found), comparable(ours, eval(theirs, names)), strict=True):
        assert x.shape == y.shape
        np.testing.assert_allclose(x, y, rtol=1e-9, atol=1e-10)


def test_a_stack_of_vectors(torch, rng):
    a, b = rng.standard_normal((3, 3, 3)), rng.standard_normal((3, 3))
    np.testing.assert_allclose(ms.solve(a, b), np.linalg.solve(a, b))
    guessed = torch.linalg.solve(torch.tensor(a), torch.tensor(b))
    np.testing.assert_allclose(ms.solve(a, b, vectors=True), guessed.numpy())


def test_the_triangle():
    a, b = np.array([[4.0, 1], [2, 3]]), np.ones(2)
    np.testing.assert_allclose(scipy.linalg.cholesky(a), ms.cholesky(a, upper=True))
    theirs = scipy.linalg.solve_triangular(a, b)
    np.testing.assert_allclose(theirs, ms.solve_triangular(a, b, upper=True))
    theirs = scipy.linalg.solve(a, b, assume_a="pos")
    np.testing.assert_allclose(theirs, ms.solve(a.T, b, positive_definite=True))


def test_pivots(torch, rng):
    a = rng.standard_normal((5, 5))
    ours = ms.lu_factor(a).pivots
    assert ours.tolist() == scipy.linalg.lu_factor(a)[1].tolist()
    assert (ours + 1).tolist() == torch.linalg.lu_factor(torch.tensor(a)).pivots.tolist()


def test_single_precision_and_integers():
    a = scipy.linalg.hilbert(5).astype(np.float32)
    rounded = np.linalg.inv(a.astype(float)).astype(np.float32)
    assert np.array_equal(np.linalg.inv(a), rounded)
    assert 1e-6 < abs(ms.inv(a) / rounded - 1).max() < 0.1
    whole = np.eye(2, dtype=int)
    assert ms.matmul(whole, whole).dtype == ms.matrix_power(whole, 2).dtype == np.float64
    assert (whole @ whole).dtype == np.linalg.matrix_power(whole, 2).dtype == int


def test_the_default_rtol():
    a = np.diag([1, 7e-16])
    assert np.linalg.pinv(a)[1, 1] == 0 < ms.pinv(a)[1, 1]
    long = np.eye(100_000, 2, dtype=np.float32) * np.float32([1, 1e-3])
    assert (np.linalg.matrix_rank(long), ms.matrix_rank(long)) == (1, 2)


def test_nan_and_nearly_singular_matrices():
    assert np.isnan(ms.inv(SPD * np.nan)).all()
    with pytest.raises(ValueError, match="NaN"):
        scipy.linalg.inv(SPD * np.nan)
    a, b = np.array([[1, 1], [1, 1 + 2**-52]]), np.ones(2)
    assert ms.solve(a, b).tolist() == [1, 0]
    with pytest.warns(scipy.linalg.LinAlgWarning):
        scipy.linalg.solve(a, b)


@pytest.mark.parametrize("name", ["cholesky", "eigvalsh"])
def test_the_gradient_of_a_triangle(torch, name):
    a = torch.tensor(SPD, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad((getattr(library, name)(a) ** 3).sum(), a)[0]
        for library in (ms, torch.linalg)
    )
    assert ours[0, 1] == 0 != theirs[0, 1]
    torch.testing.assert_close((ours + ours.T) / 2, theirs)


def test_failures(torch):
    with pytest.raises(np.linalg.LinAlgError) as caught:
        ms.lu_factor(torch.zeros(2, 2))
    assert not isinstance(caught.value, torch.linalg.LinAlgError)
    with pytest.warns((scipy.linalg.LinAlgWarning, RuntimeWarning)):
        scipy.linalg.lu_factor(np.zeros((2, 2)))


@pytest.mark.parametrize("name", ["sqrtm", "logm"])
def test_a_negative_eigenvalue(name):
    a = np.diag([1.0, -4])
    with pytest.raises(ms.LinAlgError, match="principal"):
        getattr(ms, name)(a)
    np.testing.assert_allclose(
        getattr(ms, name)(a + 0j), getattr(scipy.linalg, name)(a), atol=1e-14
    )


def test_the_forms_of_results(torch):
    a = np.eye(3, 2)
    tensor = torch.tensor(a)
    theirs = np.linalg.lstsq(a, a), scipy.linalg.lstsq(a, a), torch.linalg.lstsq(tensor, tensor)
    assert [len(each) for each in (ms.lstsq(a[None], a), *theirs)] == [2, 4, 4, 4]
    with pytest.raises(np.linalg.LinAlgError, match="two-dimensional"):
        np.linalg.lstsq(a[None], a)
    assert (ms.qr(a).Q.shape, scipy.linalg.qr(a)[0].shape) == ((3, 2), (3, 3))
    assert ms.qr(a, mode="r").shape == torch.linalg.qr(tensor, mode="r")[1].shape
    assert (type(ms.det(SPD)), type(np.linalg.det(SPD))) == (np.ndarray, np.float64)
