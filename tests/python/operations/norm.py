import numpy as np

from operations.operation import Operation
from support.checks import assert_array, assert_at_most, normalise, real_type, tolerance
from support.matrices import ALL_KINDS


def judge_matrix_norm(x, a, ord="fro", keepdims=False):
    assert_array(x, (*a.shape[:-2], *[1, 1] * keepdims), real_type(a.dtype))
    if 0 in a.shape:
        assert not x.any()
        return
    unit, scale = normalise(a)
    expected = np.linalg.matrix_norm(unit, ord=ord) * scale
    size = np.linalg.matrix_norm(unit, ord=2) * scale if ord == -2 else expected
    assert_at_most(abs(x.reshape(scale.shape) - expected), tolerance(a) * size, "the error")


def norm(**traits):
    return Operation(
        "matrix_norm",
        lambda s: (s.general(),),
        judge_matrix_norm,
        kinds=ALL_KINDS,
        rectangular=True,
        **traits,
    )


# The first entry stands for the function, and so is one that can fail.
OPERATIONS = [
    norm(options={"ord": "nuc"}, rejects_non_finite=True, minor=True),
    norm(variant="frobenius", can_fail=False),
]
