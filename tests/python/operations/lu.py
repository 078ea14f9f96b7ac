from dataclasses import replace

import numpy as np
import scipy.linalg

from operations.operation import Operation
from support.checks import (
    assert_array,
    assert_at_most,
    assert_factors,
    assert_inverts,
    assert_solves,
    normalise,
    product,
    real_type,
    tolerance,
    widen,
)
from support.matrices import SPECTRA


def unpack(lu, pivots):
    """(P·L, U), widened."""
    m, k = lu.shape[-2], pivots.shape[-1]
    rows = np.broadcast_to(np.arange(m), (*pivots.shape[:-1], m)).copy()
    for step in range(k):
        other = pivots[..., step, None]
        moved = np.take_along_axis(rows, other, axis=-1)
        np.put_along_axis(rows, other, rows[..., step, None].copy(), axis=-1)
        rows[..., step, None] = moved
    lower = np.tril(widen(lu[..., :k]), -1) + np.eye(m, k)
    upper = np.triu(widen(lu[..., :k, :]))
    return np.take_along_axis(lower, rows.argsort()[..., None], axis=-2), upper


def lapack_factors(source):
    """From LAPACK, so that lu_solve is tested apart from lu_factor, and on the usual convention."""
    a = source.general()
    pivots = np.empty(a.shape[:-1], np.int32)
    for index in np.ndindex(source.batch) if a.size else ():
        a[index], pivots[index] = scipy.linalg.lu_factor(a[index], check_finite=False)
    return a, pivots, source.right_hand_side()


def judge_solve(x, a, b, pivot=True):
    assert_solves(widen(a), x, b)


def judge_inv(x, a):
    assert_inverts(a, x)


def judge_lu_factor(result, a, pivot=True):
    lu, pivots = result
    n = min(a.shape[-2:])
    assert_array(lu, a.shape, a.dtype)
    assert_array(pivots, (*a.shape[:-2], n), np.int32)
    if pivot:
        assert np.all((pivots >= np.arange(n)) & (pivots < a.shape[-2]))
        # Ranking complex pivots by |re| + |im|, as LAPACK does, allows multipliers up to √2.
        largest = 2**0.5 if np.iscomplexobj(a) else 1
        assert_at_most(abs(np.tril(lu, -1)), largest + tolerance(a), "a multiplier")
    else:
        assert np.all(pivots == np.arange(n))
    assert_factors(a, *unpack(lu, pivots))


def judge_lu_solve(x, lu, pivots, b, adjoint=False):
    a = product(*unpack(lu, pivots))
    assert_solves(a.mT.conj() if adjoint else a, x, b)


def reference_slogdet(a):
    """The sign, the logarithm, and the relative error that a's condition allows.

    A change E moves the determinant by a relative tr(a⁻¹·E). Rounding errors have no common
    direction, so that stays within a few eps of the condition in the Frobenius norm.
    """
    unit, scale = normalise(a)
    sign, log = np.linalg.slogdet(unit)
    condition = np.linalg.cond(unit, "fro") if a.size else 1
    bound = tolerance(a) + 4 * np.finfo(a.dtype).eps * condition
    return sign, log + a.shape[-1] * np.log(scale), bound


def judge_det(det, a):
    assert_array(det, a.shape[:-2], a.dtype)
    sign, log, bound = reference_slogdet(a)
    assert_at_most(abs(det / np.exp(log) - sign), bound, "the relative error")


def judge_slogdet(result, a):
    assert_array(result.sign, a.shape[:-2], a.dtype)
    assert_array(result.logabsdet, a.shape[:-2], real_type(a.dtype))
    sign, log, bound = reference_slogdet(a)
    assert_at_most(abs(result.sign - sign), bound, "the sign's error")
    rounding = 30 * np.finfo(a.dtype).eps * abs(log)
    assert_at_most(abs(result.logabsdet - log), bound + rounding, "the logarithm's error")


def with_pivots(source):
    """A wide permutation has columns of zeros, and so pivots of zero."""
    if source.kind == "permutation" and source.rows < source.columns:
        source = replace(source, kind="plain")
    return (source.general(),)


def system(source):
    return source.general(), source.right_hand_side()


NO_PIVOT = {"variant": "no-pivot", "options": {"pivot": False}, "kinds": ("plain", "huge", "tiny")}
FACTORS = {"fields": ("lu", "pivots"), "pivots_on": 0}

OPERATIONS = [
    Operation("solve", system, judge_solve, pivots_on=0),
    Operation(
        "solve", lambda s: (s.dominant(), s.right_hand_side()), judge_solve, pivots_on=0, **NO_PIVOT
    ),
    Operation("inv", lambda s: (s.general(),), judge_inv, pivots_on=0),
    Operation("lu_factor", with_pivots, judge_lu_factor, rectangular=True, **FACTORS),
    Operation("lu_factor", lambda s: (s.dominant(),), judge_lu_factor, **FACTORS, **NO_PIVOT),
    Operation("lu_solve", lapack_factors, judge_lu_solve, pivots_on=0),
    Operation(
        "lu_solve",
        lapack_factors,
        judge_lu_solve,
        variant="adjoint",
        options={"adjoint": True},
        pivots_on=0,
    ),
    Operation("det", lambda s: (s.general(),), judge_det, kinds=SPECTRA, can_fail=False),
    Operation(
        "slogdet",
        lambda s: (s.general(),),
        judge_slogdet,
        kinds=(*SPECTRA, "huge", "tiny"),
        fields=("sign", "logabsdet"),
        can_fail=False,
    ),
]
