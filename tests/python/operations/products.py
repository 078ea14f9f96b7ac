from operations.operation import Operation
from support.checks import (
    assert_array,
    assert_at_most,
    batch_of,
    product,
    tolerance,
    widen,
)
from support.matrices import SCALES


def judge_matmul(c, a, b):
    assert_array(c, (*batch_of(a, b), a.shape[-2], b.shape[-1]), a.dtype)
    bound = tolerance(a[..., :1, :])
    a, b = widen(a), widen(b)
    assert_at_most(abs(c - product(a, b)), bound * product(abs(a), abs(b)), "the error")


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
]
