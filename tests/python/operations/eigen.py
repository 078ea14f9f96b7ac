from dataclasses import replace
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
    diagonal,
    hermitian_from,
    norm,
    normalise,
    product,
    real_type,
    tolerance,
    widen,
)
from support.matrices import ALL_KINDS


def assert_ascending(w, batch, a):
    assert_array(w, (*batch, a.shape[-1]), real_type(a.dtype))
    assert np.all(w[..., :-1] <= w[..., 1:])


def condition_of(b):
    return np.linalg.cond(b) if b.size else np.ones(b.shape[:-2])


def judge_eigh(result, a, b=None, upper=False):
    w, v = result
    batch = batch_of(a, a if b is None else b)
    assert_ascending(w, batch, a)
    assert_array(v, (*batch, *a.shape[-2:]), a.dtype)
    a, scaled = hermitian_from(a, upper), widen(v) * w[..., None, :]
    if b is None:
        assert_orthonormal_columns(v, tolerance(a))
        assert_factors(a, scaled, adjoint(widen(v)))
        return

    b = hermitian_from(b, upper)
    bound = tolerance(a) * condition_of(b)
    a, b, v = widen(a), widen(b), widen(v)
    gram = product(adjoint(v), product(b, v))
    assert_at_most(norm(gram - np.eye(a.shape[-1])), bound, "the loss of b-orthogonality")
    residual = norm(product(a, v) - product(b, scaled))
    assert_at_most(residual, bound * norm(a) * norm(v), "the residual")


def judge_eigvalsh(w, a, b=None, upper=False):
    assert_ascending(w, batch_of(a, a if b is None else b), a)
    unit, scale = normalise(hermitian_from(a, upper))
    bound = np.asarray(tolerance(a))
    if b is not None:
        b = hermitian_from(b, upper)
        inverse = np.linalg.inv(np.linalg.cholesky(b.astype(unit.dtype)))
        unit, bound = inverse @ unit @ adjoint(inverse), bound * condition_of(b)
    expected = np.linalg.eigvalsh(unit) * scale[..., None]
    largest = abs(expected).max(axis=-1, initial=0)
    assert_at_most(abs(w - expected), (bound * largest)[..., None], "the error")


def assert_conjugate_pairs(values):
    assert np.array_equal(np.sort(values), np.sort(values.conj())), "not exact conjugate pairs"


def judge_eigvals(w, a):
    """By power sums: they have no order, and stay well-conditioned when eigenvalues do not."""
    assert_array(w, a.shape[:-1], np.promote_types(a.dtype, np.complex64))
    if not np.iscomplexobj(a):
        assert_conjugate_pairs(w)
    unit, scale = normalise(a)
    w, size = w / scale[..., None], np.linalg.norm(unit, axis=(-2, -1))
    power = unit
    for k in (1, 2, 3):
        error = abs((w**k).sum(axis=-1) - diagonal(power).sum(axis=-1))
        assert_at_most(error, k * tolerance(a) * size**k, f"the error in power sum {k}")
        power = power @ unit


def judge_eig(result, a):
    w, v = result
    judge_eigvals(w, a)
    assert_array(v, a.shape, w.dtype)
    v = widen(v)
    assert_at_most(abs((abs(v) ** 2).sum(axis=-2) - 1), tolerance(a), "a vector's error in length")
    residual = norm(product(widen(a), v) - v * w[..., None, :])
    assert_at_most(residual, tolerance(a) * norm(a) * norm(v), "the residual")
    if not np.iscomplexobj(a):
        # A weighted sum stands for each vector, and commutes exactly with conjugation.
        assert_conjugate_pairs((v * np.sqrt(np.arange(a.shape[-1]) + 2)[:, None]).sum(axis=-2))


def pencil(source, upper=False):
    metric = replace(source, batch=source.second_batch, kind="plain", exponent=0)
    return source.hermitian(upper), metric.hermitian(upper, positive=True)


entry = partial(Operation, kinds=ALL_KINDS, rejects_non_finite=True)
standard = partial(entry, triangles=1)
generalised = partial(entry, variant="generalised", triangles=2, pivots_on=1)
PAIRS = ("eigenvalues", "eigenvectors")
UPPER = {"options": {"upper": True}, "minor": True}

OPERATIONS = [
    standard("eigh", lambda s: (s.hermitian(),), judge_eigh, fields=PAIRS),
    standard(
        "eigh", lambda s: (s.hermitian(True),), judge_eigh, variant="upper", fields=PAIRS, **UPPER
    ),
    generalised("eigh", pencil, judge_eigh, fields=PAIRS),
    standard("eigvalsh", lambda s: (s.hermitian(),), judge_eigvalsh),
    generalised("eigvalsh", partial(pencil, upper=True), judge_eigvalsh, **UPPER),
    entry("eig", lambda s: (s.general(),), judge_eig, fields=PAIRS),
    entry("eigvals", lambda s: (s.general(),), judge_eigvals),
]
