"""Matrices from applications, and answers that others have published."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import matstack as ms
from operations import BY_NAME
from support.checks import assert_at_most, tolerance
from support.matrices import gaussian, rep

SQUARE = ["494_bus", "bfwa62", "impcol_a", "lund_a", "pts5ldd03", "w156", "west0067", "west0479"]

# SciPy is changing which sparse class its readers return. Either will do.
pytestmark = pytest.mark.filterwarnings("ignore:.*spmatrix:DeprecationWarning")


def dense(matrix):
    matrix = matrix.toarray() if scipy.sparse.issparse(matrix) else matrix
    return matrix.astype(np.promote_types(matrix.dtype, np.float64))


def matrix_market(data, name):
    return dense(scipy.io.mmread(data / "matrix_market" / f"{name}.mtx"))


def stack_if_small(a):
    """A lone matrix may go to LAPACK even at a size that the library's own kernels take."""
    return rep(a, 19) if a.size <= 1056 else a


def singular_collection(data, small):
    """The San Jose State University collection, in the part for each route."""
    files = [path for path in (data / "sjsu_singular").glob("*.mat") if path.stem != "SJ_Index"]
    assert len(files) == 46
    for path in sorted(files):
        problem = scipy.io.loadmat(path, simplify_cells=True)["Problem"]
        a = dense(problem["A"])
        if (a.size <= 1200) == small:
            yield path.stem, stack_if_small(a), problem


def once(*names):
    return [pytest.param(name, marks=pytest.mark.once) for name in names]


BOTH_PARTS = pytest.mark.parametrize("small", [True, *once(False)], ids=["small", "large"])


@pytest.mark.parametrize("name", ["LFAT5", "pores_1", *once(*SQUARE, "young1c")])
def test_matrix_market_systems_are_solved_and_inverted(device, rng, data, name):
    a = stack_if_small(matrix_market(data, name))
    b = a @ gaussian(rng, (a.shape[-1], 2), a.dtype)
    BY_NAME["solve"].exercise(device, (a, b))
    BY_NAME["inv"].exercise(device, (a,))


@pytest.mark.parametrize("name", ["LFAT5", "pores_1", *once("ash219", "lp_e226", "w156")])
def test_matrix_market_svd(device, data, name):
    BY_NAME["svd-thin"].exercise(device, (stack_if_small(matrix_market(data, name)),))


@BOTH_PARTS
def test_published_singular_values(device, data, small):
    for name, a, problem in singular_collection(data, small):
        published = problem["svals"]
        error = abs(device.call(ms.svdvals, a) - published)
        assert_at_most(error, tolerance(a) * published[0], f"the error on {name}")


@BOTH_PARTS
def test_singular_matrices_have_orthonormal_vectors(device, data, small):
    for name, a, _ in singular_collection(data, small):
        print("matrix:", name)
        BY_NAME["svd"].exercise(device, (a,))


@pytest.mark.parametrize("name", ["LFAT5", "pores_1", *once("ash219", "lp_e226", "w156")])
def test_matrix_market_qr(device, data, name):
    BY_NAME["qr"].exercise(device, (stack_if_small(matrix_market(data, name)),))


# Correct digits in the worst coefficient, by LAPACK's Householder QR in float64.
NIST_DIGITS = {
    "Norris": 12.5,
    "Pontius": 12.4,
    "NoInt1": 14.7,
    "NoInt2": 15,
    "Filip": 7.3,
    "Longley": 10.9,
    "Wampler1": 9.3,
    "Wampler2": 12.5,
    "Wampler3": 9.6,
    "Wampler4": 8.5,
    "Wampler5": 6.5,
}


def nist_regression(data, name):
    """The design matrix, the observations and the certified coefficients."""
    lines = (data / "nist_strd" / f"{name}.dat").read_text().splitlines()
    terms = [match for line in lines[:60] if (match := re.match(r"\s*B(\d+)\s+(\S+)", line))]
    table = np.loadtxt(lines[60:])
    y, x = table[:, 0], table[:, 1:]
    if x.shape[1] == 1:
        a = x ** np.array([int(term[1]) for term in terms])
    else:
        a = np.column_stack([np.ones(len(x)), x])
    return a, y, np.array([float(term[2]) for term in terms])


@pytest.mark.parametrize("stacked", [False, True], ids=["alone", "stacked"])
@pytest.mark.parametrize("name", NIST_DIGITS)
def test_nist_regressions_within_about_a_digit_of_lapack(device, data, name, stacked):
    a, y, certified = nist_regression(data, name)
    x, rank = device.call(ms.lstsq, rep(a, 37) if stacked else a, y, full_rank=True)
    assert np.all(rank == len(certified))
    assert_at_most(abs(x / certified - 1), 20 * 10 ** -NIST_DIGITS[name], "the relative error")


@BOTH_PARTS
def test_published_ranks(device, data, small):
    index = scipy.io.loadmat(data / "sjsu_singular" / "SJ_Index.mat", simplify_cells=True)
    ranks, cuts = index["SJ_Index"]["numrank"], index["SJ_Index"]["tol"]
    wrong = {}
    for name, a, problem in singular_collection(data, small):
        row = int(problem["SJid"]) - 1
        rank = device.call(ms.matrix_rank, a, rtol=float(cuts[row] / problem["svals"][0]))
        if np.any(rank != ranks[row]):
            wrong[name] = f"{rank} for {ranks[row]}"
    assert not wrong
