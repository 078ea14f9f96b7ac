from functools import partial

import numpy as np

from operations.operation import Operation
from support.checks import (
    adjoint,
    assert_array,
    assert_factors,
    assert_solves,
    diagonal,
    hermitian_from,
    product,
    triangle,
    widen,
)


def lower_factor(factor, upper):
    factor = widen(triangle(factor, upper))
    return adjoint(factor) if upper else factor


def judge_cholesky(factor, a, upper=False):
    assert_array(factor, a.shape, a.dtype)
    assert np.array_equal(factor, triangle(factor, upper))
    assert np.all((diagonal(factor).real > 0) & (diagonal(factor).imag == 0))
    lower = lower_factor(factor, upper)
    assert_factors(hermitian_from(a, upper), lower, adjoint(lower))


def judge_cholesky_solve(x, factor, b, upper=False):
    lower = lower_factor(factor, upper)
    assert_solves(product(lower, adjoint(lower)), x, b)


def judge_solve(x, a, b, positive_definite):
    assert_solves(widen(hermitian_from(a, upper=False)), x, b)


def matrix(source, upper=False):
    return (source.hermitian(upper, positive=True),)


def factored_system(source, upper=False):
    a = hermitian_from(source.hermitian(positive=True), upper=False)
    return np.linalg.cholesky(a, upper=upper), source.right_hand_side()


entry = partial(Operation, triangles=1, rejects_non_finite=True, pivots_on=0)
upper_entry = partial(entry, variant="upper", options={"upper": True}, minor=True)

OPERATIONS = [
    entry("cholesky", matrix, judge_cholesky),
    upper_entry("cholesky", partial(matrix, upper=True), judge_cholesky),
    entry("cholesky_solve", factored_system, judge_cholesky_solve),
    upper_entry("cholesky_solve", partial(factored_system, upper=True), judge_cholesky_solve),
    entry(
        "solve",
        lambda s: (*matrix(s), s.right_hand_side()),
        judge_solve,
        variant="positive-definite",
        options={"positive_definite": True},
    ),
]
