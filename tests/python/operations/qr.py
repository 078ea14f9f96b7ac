from functools import partial

import numpy as np

from operations.operation import Operation
from support.checks import (
    adjoint,
    assert_array,
    assert_at_most,
    assert_factors,
    assert_orthonormal_columns,
    batch_of,
    norm,
    product,
    tolerance,
    truncated_svd,
    widen,
)
from support.matrices import ALL_KINDS, CLEAR_RANK, CLEAR_RTOL, FULL_RANK


def judge_qr(result, a, mode="reduced"):
    *batch, m, n = a.shape
    k = m if mode == "complete" else min(m, n)
    r = result if mode == "r" else result.R
    assert_array(r, (*batch, k, n), a.dtype)
    assert not np.tril(r, -1).any()
    if mode == "r":
        # Some Q gives a = Q·r exactly when the Gram matrices agree.
        bound = 2 * tolerance(a) * norm(a) * norm(a.mT)
        a, r = widen(a), widen(r)
        error = norm(product(adjoint(r), r) - product(adjoint(a), a))
        assert_at_most(error, bound, "the Gram matrix's error")
    else:
        assert_array(result.Q, (*batch, m, k), a.dtype)
        assert_orthonormal_columns(result.Q, tolerance(a))
        assert_factors(a, widen(result.Q), widen(r))


def judge_lstsq(result, a, b, rtol=None, full_rank=False):
    batch = batch_of(a, b)
    assert_array(result.solution, (*batch, a.shape[-1], b.shape[-1]), a.dtype)
    assert_array(result.rank, batch, np.int32)
    u, _, vh, rank, condition = truncated_svd(a, 0 if full_rank else rtol)
    assert np.all(result.rank == rank)

    x = widen(result.solution)
    residual = product(widen(a), x) - b
    bound = tolerance(a) * (norm(a) * norm(x) + norm(b) + condition * norm(residual))
    assert_at_most(norm(product(adjoint(u), residual)), bound, "the residual in a's range")
    outside = x - product(adjoint(vh), product(vh, x))
    assert_at_most(norm(outside), tolerance(a) * condition * norm(x), "x in a's null space")


qr = partial(
    Operation,
    "qr",
    lambda s: (s.general(),),
    judge_qr,
    kinds=ALL_KINDS,
    rectangular=True,
    can_fail=False,
)
lstsq = partial(
    Operation,
    "lstsq",
    lambda s: (s.general(), s.right_hand_side()),
    judge_lstsq,
    fields=("solution", "rank"),
    rectangular=True,
)

OPERATIONS = [
    qr(fields=("Q", "R")),
    qr(variant="complete", options={"mode": "complete"}, fields=("Q", "R"), minor=True),
    qr(variant="r", options={"mode": "r"}, minor=True),
    lstsq(options={"rtol": CLEAR_RTOL}, kinds=CLEAR_RANK, rejects_non_finite=True),
    lstsq(variant="full-rank", options={"full_rank": True}, kinds=FULL_RANK, pivots_on=0),
]
