from functools import partial

import numpy as np

from operations.cholesky import lower_factor
from operations.operation import Operation
from operations.qr import judge_qr
from support.checks import (
    adjoint,
    assert_array,
    assert_at_most,
    assert_factors,
    batch_of,
    diagonal,
    hermitian_from,
    norm,
    product,
    tolerance,
    triangle,
    widen,
)
from support.matrices import ALL_KINDS, INVERTIBLE, RANK_DEFICIENT


def assert_permutation(permutation, a):
    assert_array(permutation, (*a.shape[:-2], a.shape[-1]), np.int32)
    assert np.all(np.sort(permutation) == np.arange(a.shape[-1]))


def assert_falling(pivots, slack):
    assert_at_most(pivots[..., 1:], pivots[..., :-1] * (1 + slack), "a pivot")


def judge_qr_pivoted(result, a, mode="reduced"):
    assert_permutation(result.permutation, a)
    permuted = np.take_along_axis(a, result.permutation[..., None, :], -1)
    judge_qr(result.R if mode == "r" else result, permuted, mode)
    if mode == "r":
        assert_array(result.Q, (*a.shape[:-1], 0), a.dtype)
    # LAPACK's downdated lengths keep half of their digits, and subnormal ones fewer.
    info = np.finfo(a.dtype)
    assert_falling(np.maximum(abs(widen(diagonal(result.R))), info.tiny), 4 * info.eps**0.5)


def judge_cholesky_pivoted(result, a):
    factor, permutation, rank = result
    assert_array(factor, a.shape, a.dtype)
    assert_array(rank, a.shape[:-2], np.int32)
    assert_permutation(permutation, a)
    kept = np.arange(a.shape[-1]) < rank[..., None]
    assert np.array_equal(factor, np.tril(factor) * kept[..., None, :])
    assert np.array_equal(diagonal(factor).real > 0, kept)
    assert not diagonal(factor).imag.any()
    assert_falling(diagonal(factor).real, 0)
    rows = np.take_along_axis(hermitian_from(a, upper=False), permutation[..., None], -2)
    permuted = np.take_along_axis(rows, permutation[..., None, :], -1)
    assert_factors(permuted, widen(factor), adjoint(widen(factor)))


def judge_cholesky_update(updated, factor, v, upper=False, downdate=False):
    assert_array(updated, (*batch_of(factor, v), *factor.shape[-2:]), factor.dtype)
    assert np.array_equal(updated, triangle(updated, upper))
    assert np.all((diagonal(updated).real > 0) & (diagonal(updated).imag == 0))
    before, after, change = (
        product(x, adjoint(x))
        for x in (lower_factor(factor, upper), lower_factor(updated, upper), widen(v))
    )
    residual = norm(after - before + (change if downdate else -change))
    assert_at_most(residual, tolerance(v) * (norm(before) + norm(change)), "the residual")


def factor_and_columns(source, upper=False):
    """The columns are short enough for a downdate."""
    a = hermitian_from(source.hermitian(positive=True), upper=False)
    length = (source.scale / (40 * max(1, source.rows * source.right_hand_sides))) ** 0.5
    v = source.second(source.rows, source.right_hand_sides) * length
    return np.linalg.cholesky(a, upper=upper), v


qr_pivoted = partial(
    Operation,
    "qr_pivoted",
    lambda s: (s.general(),),
    judge_qr_pivoted,
    kinds=ALL_KINDS,
    fields=("Q", "R", "permutation"),
    rectangular=True,
    can_fail=False,
)
update = partial(
    Operation,
    "cholesky_update",
    judge=judge_cholesky_update,
    triangles=1,
    rejects_non_finite=True,
)

OPERATIONS = [
    qr_pivoted(),
    Operation(
        "cholesky_pivoted",
        lambda s: (s.hermitian(positive=True),),
        judge_cholesky_pivoted,
        kinds=INVERTIBLE + RANK_DEFICIENT,
        fields=("L", "permutation", "rank"),
        triangles=1,
        rejects_non_finite=True,
    ),
    update(factor_and_columns),
    update(
        partial(factor_and_columns, upper=True),
        variant="upper-downdate",
        options={"upper": True, "downdate": True},
        kinds=("plain", "repeated", "clustered", "huge", "tiny"),
        minor=True,
    ),
]
# These run the first entry's kernel, and test_pivoted.py covers them.
OTHER_MODES = [qr_pivoted(variant=mode, options={"mode": mode}) for mode in ("complete", "r")]
