from functools import partial

import numpy as np

from operations.operation import Operation
from support.checks import (
    adjoint,
    assert_array,
    assert_at_most,
    assert_factors,
    assert_orthonormal_columns,
    diagonal,
    norm,
    normalise,
    product,
    real_type,
    singular_values,
    tolerance,
    truncated_svd,
    widen,
)
from support.matrices import ALL_KINDS, CLEAR_RANK, CLEAR_RTOL


def assert_spectrum(s, a):
    assert_array(s, (*a.shape[:-2], min(a.shape[-2:])), real_type(a.dtype))
    assert np.all(s >= 0)
    assert np.all(s[..., :-1] >= s[..., 1:])


def judge_svd(result, a, full_matrices=True):
    u, s, vh = result
    *batch, m, n = a.shape
    k = min(m, n)
    assert_array(u, (*batch, m, m if full_matrices else k), a.dtype)
    assert_array(vh, (*batch, n if full_matrices else k, n), a.dtype)
    assert_spectrum(s, a)
    assert_orthonormal_columns(u, tolerance(a))
    assert_orthonormal_columns(adjoint(vh), tolerance(a))
    assert_factors(a, widen(u[..., :k]) * s[..., None, :], widen(vh[..., :k, :]))


def judge_svdvals(s, a):
    assert_spectrum(s, a)
    expected = singular_values(a)
    assert_at_most(abs(s - expected), tolerance(a) * expected[..., :1], "the error")


def judge_pinv(x, a, rtol=None):
    assert_array(x, a.mT.shape, a.dtype)
    u, s, vh, _, condition = truncated_svd(a, rtol)
    expected = product(adjoint(vh) / np.where(s > 0, s, 1)[..., None, :], adjoint(u))
    assert_at_most(norm(x - expected), tolerance(a) * condition * norm(expected), "the error")


def judge_matrix_rank(rank, a, rtol=None):
    assert_array(rank, a.shape[:-2], np.int32)
    assert np.array_equal(rank, truncated_svd(a, rtol)[3])


def judge_cond(cond, a):
    assert_array(cond, a.shape[:-2], real_type(a.dtype))
    if a.size:
        s = singular_values(a)
        expected = s[..., -1] / np.where(s[..., 0] > 0, s[..., 0], 1)
        assert_at_most(abs(1 / widen(cond) - expected), tolerance(a), "the reciprocal's error")


def judge_polar(result, a, rotation=False):
    u, p = result
    *batch, m, n = a.shape
    assert_array(u, a.shape, a.dtype)
    assert_array(p, (*batch, n, n), a.dtype)
    assert_orthonormal_columns(u if m >= n else adjoint(u), tolerance(a))
    assert_factors(a, widen(u), widen(p))
    bound = tolerance(a) * norm(a)
    assert_at_most(norm(widen(p) - adjoint(p)), bound, "p's asymmetry")

    # The trace of p is largest, and u nearest to a, when at most the last value is negative.
    s = singular_values(a)
    if rotation:
        assert np.all(np.linalg.det(u) > 0)
        s[..., -1:] *= np.linalg.slogdet(normalise(a)[0]).sign[..., None]
    error = abs(diagonal(widen(p)).sum(axis=-1) - s.sum(axis=-1))
    assert_at_most(error, bound * max(1, n) ** 0.5, "the error in p's trace")


def matrix(source):
    return (source.general(),)


entry = partial(Operation, kinds=ALL_KINDS, rectangular=True, rejects_non_finite=True)
CUT = {"options": {"rtol": CLEAR_RTOL}, "kinds": CLEAR_RANK}

OPERATIONS = [
    entry("svd", matrix, judge_svd, fields=("U", "S", "Vh")),
    entry(
        "svd",
        matrix,
        judge_svd,
        variant="thin",
        options={"full_matrices": False},
        fields=("U", "S", "Vh"),
    ),
    entry("svdvals", matrix, judge_svdvals),
    entry("pinv", matrix, judge_pinv, **CUT),
    entry("matrix_rank", matrix, judge_matrix_rank, minor=True, **CUT),
    entry("cond", matrix, judge_cond, minor=True),
    entry("polar", matrix, judge_polar, fields=("U", "P")),
    entry(
        "polar",
        matrix,
        judge_polar,
        variant="rotation",
        options={"rotation": True},
        fields=("U", "P"),
        rectangular=False,
        real_only=True,
    ),
]
