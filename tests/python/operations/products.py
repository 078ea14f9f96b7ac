import numpy as np

from operations.operation import Operation
from support.checks import (
    assert_array,
    assert_at_most,
    batch_of,
    product,
    singular_values,
    tolerance,
    widen,
)
from support.matrices import SCALES


def judge_matmul(c, a, b):
    assert_array(c, (*batch_of(a, b), a.shape[-2], b.shape[-1]), a.dtype)
    bound = tolerance(a[..., :1, :])
    a, b = widen(a), widen(b)
    assert_at_most(abs(c - product(a, b)), bound * product(abs(a), abs(b)), "the error")


def judge_matrix_power(x, a, n):
    assert_array(x, a.shape, a.dtype)
    identity = np.eye(a.shape[-1])
    power = widen(a) * 0 + identity
    for _ in range(abs(n)):
        power = product(power, widen(a))
    values = singular_values(a)[..., None]
    growth = values[..., :1, :] / (values[..., -1:, :] if n < 0 else 1)
    error = product(widen(x), power) - identity if n < 0 else x - power
    assert_at_most(abs(error), abs(n) * tolerance(a) * growth ** abs(n), "the error")


def power(n, **traits):
    return Operation(
        "matrix_power",
        lambda s: (s.general(),),
        judge_matrix_power,
        constants=(n,),
        kinds=("plain", "clustered", "permutation"),
        minor=True,
        **traits,
    )


OPERATIONS = [
    Operation(
        "matmul",
        lambda s: (s.general(), s.second(s.columns, s.columns)),
        judge_matmul,
        kinds=("plain", "zero-line", *SCALES),
        rectangular=True,
        can_fail=False,
    ),
    Operation(
        "matmul",
        lambda s: (s.general(), s.second(s.columns, s.right_hand_sides)),
        judge_matmul,
        variant="narrow",
        kinds=("plain",),
        rectangular=True,
        can_fail=False,
    ),
    power(-2, pivots_on=0),
    power(3, variant="positive"),
]
