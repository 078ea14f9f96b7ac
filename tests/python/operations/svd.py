from functools import partial

import numpy as np

from operations.operation import Operation
from support.checks import (
    adjoint,
    assert_array,
    assert_at_most,
    assert_factors,
    assert_orthonormal_columns,
    real_type,
    singular_values,
    tolerance,
    widen,
)
from support.matrices import ALL_KINDS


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


def matrix(source):
    return (source.general(),)


entry = partial(Operation, kinds=ALL_KINDS, rectangular=True, rejects_non_finite=True)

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
]
