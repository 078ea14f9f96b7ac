"""SciPy under `accelerate()`, against SciPy alone."""

import inspect
import warnings

import numpy as np
import pytest
import scipy
import scipy.linalg as sl
from scipy.linalg import det as imported_earlier

import matstack as ms
from support.matrices import gaussian

pytestmark = pytest.mark.once

# An older SciPy refuses most of these calls, and must go on refusing them.
HAS_STACKS = np.lib.NumpyVersion(scipy.__version__) >= "1.16.0"


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except Exception as error:
            result = error
    return result, {each.category for each in caught}


def assert_same_outcome(call, tolerance):
    with ms.accelerate() as report:
        found, found_warnings = outcome(call)
    plain, plain_warnings = outcome(call)
    assert (type(found), found_warnings) == (type(plain), plain_warnings)
    if isinstance(plain, Exception):
        assert str(found) == str(plain)
        return report
    pairs = zip(found, plain, strict=True) if isinstance(plain, (tuple, list)) else [(found, plain)]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
    return report


def unsigned(results):
    return type(results)(map(abs, results))


# `a` is general, `s` is positive definite, and `b` is oblong.
CALLS = {
    "solve": lambda a, s, b: sl.solve(a, b),
    "solve-vector": lambda a, s, b: sl.solve(a, b[0, 0, :, 0]),
    "solve-keywords": lambda a, s, b: sl.solve(b=b, a=a),
    "solve-shared": lambda a, s, b: sl.solve(a[:1], b),
    "solve-transposed": lambda a, s, b: sl.solve(a.real, b.real, transposed=True),
    "solve-upper": lambda a, s, b: sl.solve(np.triu(s), b, assume_a="pos"),
    "solve-lower": lambda a, s, b: sl.solve(np.tril(s), b, True, assume_a="pos"),
    "solve_triangular": lambda a, s, b: sl.solve_triangular(a, b),
    "solve_triangular-T": lambda a, s, b: sl.solve_triangular(a, b, 1, True),
    "solve_triangular-C": lambda a, s, b: sl.solve_triangular(a / 9, b, "C", unit_diagonal=True),
    "cho_factor": lambda a, s, b: sl.cho_factor(np.triu(s)),
    "cho_factor-lower": lambda a, s, b: sl.cho_factor(np.tril(s), lower=True),
    "cho_solve": lambda a, s, b: sl.cho_solve(sl.cho_factor(s), b),
    "cho_solve-lower": lambda a, s, b: sl.cho_solve((sl.cholesky(s, lower=True), True), b),
    "cholesky": lambda a, s, b: sl.cholesky(s),
    "lu_factor": lambda a, s, b: sl.lu_factor(a.real[..., ::-1, :]),
    "lu_factor-oblong": lambda a, s, b: sl.lu_factor(a.real[..., :2]),
    **{
        f"lu_solve-{trans}": lambda a, s, b, trans=trans: sl.lu_solve(sl.lu_factor(a), b, trans)
        for trans in range(3)
    },
    "inv": lambda a, s, b: sl.inv(a),
    "det": lambda a, s, b: imported_earlier(a),
    "pinv": lambda a, s, b: sl.pinv(b),
    "eigh": lambda a, s, b: unsigned(sl.eigh(np.triu(s), lower=False)),
    "eigh-pencil": lambda a, s, b: sl.eigh(a + a.mT.conj(), s, eigvals_only=True),
    "eigvalsh": lambda a, s, b: sl.eigvalsh(s),
    "svd": lambda a, s, b: unsigned(sl.svd(a[..., :3], full_matrices=False)),
    "svdvals": lambda a, s, b: sl.svdvals(b),
    "qr": lambda a, s, b: unsigned(sl.qr(a)),
    "qr-economic": lambda a, s, b: unsigned(sl.qr(b, mode="economic")),
    "expm": lambda a, s, b: sl.expm(a / 20),
}


def operands(rng, dtype):
    a = gaussian(rng, (2, 200, 4, 4), dtype) / 2 + np.diag([5, 10, 15, 20]).astype(dtype)
    return a, a @ a.mT.conj(), gaussian(rng, (2, 200, 4, 2), dtype)


@pytest.mark.parametrize("case", CALLS)
def test_stacks_are_taken_and_agree(rng, dtype, case):
    arrays, name = operands(rng, dtype), case.partition("-")[0]
    report = assert_same_outcome(lambda: CALLS[case](*arrays), 1000 * np.finfo(dtype).eps)
    assert report.taken[f"scipy.linalg.{name}"] == (HAS_STACKS or name in ("det", "expm"))


@pytest.mark.parametrize("value", [0, np.nan, np.inf, "ill-conditioned"])
@pytest.mark.parametrize("case", [case for case in CALLS if case != "svd"])
def test_a_bad_member_gets_scipys_own_answer(rng, case, value):
    arrays = operands(rng, np.float64)
    for x in arrays[:2]:
        x[0, 77] = np.diag([1, 2, 3, 1e-17]) if value == "ill-conditioned" else value
    assert_same_outcome(lambda: CALLS[case](*arrays), 1e-11)


DECLINED = {
    "subset": lambda a, s, b: sl.eigvalsh(s, subset_by_index=(0, 1)),
    "structure": lambda a, s, b: sl.solve(a, b, assume_a="diagonal"),
    "unknown_option": lambda a, s, b: sl.inv(a, quickly=True),
    "mixed_types": lambda a, s, b: sl.solve(a, b.astype(np.float32)),
    "mismatch": lambda a, s, b: sl.solve(a, b[..., :3, :]),
    "oblong": lambda a, s, b: sl.cholesky(b),
    "pivoting": lambda a, s, b: sl.qr(a, pivoting=True),
    "unread_nan": lambda a, s, b: sl.cholesky(s + np.tril(np.full((4, 4), np.nan), -1)),
    "lone": lambda a, s, b: sl.eigh(s[0, 0]),
}


@pytest.mark.parametrize("case", DECLINED)
def test_scipy_answers_what_is_declined(rng, case):
    arrays = operands(rng, np.float64)
    assert not assert_same_outcome(lambda: DECLINED[case](*arrays), 0).taken


def test_the_functions_look_the_same():
    def looks():
        return [(f, inspect.signature(f), inspect.getsource(f)) for f in (sl.solve, sl.eigh)]

    with ms.accelerate():
        accelerated = looks()
    assert accelerated == looks()
