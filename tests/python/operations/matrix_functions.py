from functools import partial

import numpy as np

from operations.operation import Operation
from support.checks import (
    adjoint,
    assert_array,
    assert_at_most,
    hermitian_from,
    norm,
    normalise,
    product,
    tolerance,
    widen,
)
from support.matrices import FULL_RANK

# Their singular values are at most 2, so a shift takes all eigenvalues clear of the negative axis.
BOUNDED = ("plain", "repeated", "clustered", "permutation", "half-rank", "rank-one", "zero")


def shifted(source):
    return source.general() + (3 * source.scale * np.eye(source.rows)).astype(source.dtype)


def exponential(a):
    """By its series, for a widened matrix of modest norm."""
    halvings = int(np.log2(1 + norm(a).max(initial=0))) + 1
    a, identity = a / 2**halvings, np.eye(a.shape[-1])
    excess = 0 * a
    for degree in range(18, 0, -1):
        excess = (a + product(a, excess)) / degree
    for _ in range(halvings):
        excess = 2 * excess + product(excess, excess)
    return identity + excess


def as_read(x, a, hermitian):
    assert_array(x, a.shape, a.dtype)
    if not hermitian:
        return a
    assert np.array_equal(x, adjoint(x))
    return hermitian_from(a, upper=False)


def assert_right_of_the_axis(x):
    unit, _ = normalise(x)
    assert np.all(np.linalg.eigvalsh(unit + adjoint(unit)) > -tolerance(x))


def judge_expm(x, a, hermitian=False):
    expected = exponential(widen(as_read(x, a, hermitian)))
    assert_at_most(norm(x - expected), tolerance(a) * norm(expected), "the error")


def judge_logm(x, a, hermitian=False):
    unit, scale = normalise(as_read(x, a, hermitian))
    shift = np.log(scale)[..., None, None] * np.eye(a.shape[-1])
    logarithm = (x - shift).astype(widen(x).dtype)
    assert_at_most(norm(logarithm - adjoint(logarithm)), np.pi * a.shape[-1] ** 0.5, "the angle")
    # The Hermitian form's error is relative to the whole logarithm, shift and all.
    rounding = tolerance(a) / (1 if hermitian else 15)
    bound = (tolerance(a) + rounding * abs(np.log(scale))) * norm(unit)
    assert_at_most(norm(exponential(logarithm) - unit), bound, "the residual")


def judge_sqrtm(x, a, hermitian=False):
    a = as_read(x, a, hermitian)
    assert_right_of_the_axis(x)
    assert_at_most(
        norm(product(widen(x), widen(x)) - a), tolerance(a) * norm(x) ** 2, "the residual"
    )


def judge_three_quarters(x, a, p, hermitian=False):
    assert p == 0.75
    unit, scale = normalise(as_read(x, a, hermitian))
    assert_right_of_the_axis(x)
    power = x * (scale**-p)[..., None, None]
    square = product(power, power)
    residual = norm(product(square, square) - unit @ unit @ unit)
    assert_at_most(residual, 4 * tolerance(a) * norm(square) ** 2, "the residual")


function = partial(Operation, rejects_non_finite=True)
general = partial(function, make=lambda s: (shifted(s),), kinds=(*BOUNDED, "huge", "tiny"))
hermitian = partial(
    function,
    make=lambda s: (s.hermitian(positive=True),),
    variant="hermitian",
    options={"hermitian": True},
    kinds=FULL_RANK,
    triangles=1,
    minor=True,
)

OPERATIONS = [
    function("expm", lambda s: (s.general(),), judge_expm, kinds=(*BOUNDED, "tiny")),
    hermitian("expm", make=lambda s: (s.hermitian(),), judge=judge_expm, kinds=BOUNDED),
    general("logm", judge=judge_logm),
    hermitian("logm", judge=judge_logm, kinds=("plain", "repeated", "clustered", "huge", "tiny")),
    general("sqrtm", judge=judge_sqrtm, minor=True),
    hermitian("sqrtm", judge=judge_sqrtm, kinds=(*FULL_RANK, "half-rank", "constant", "zero")),
    general("fractional_matrix_power", judge=judge_three_quarters, constants=(0.75,), minor=True),
]
