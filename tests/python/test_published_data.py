"""Matrices from applications, and answers that others have published."""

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
