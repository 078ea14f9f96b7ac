from dataclasses import replace

import numpy as np

from operations.matrix_functions import BOUNDED, shifted
from operations.operation import Operation
from support.checks import (
    adjoint,
    assert_array,
    assert_at_most,
    assert_factors,
    assert_orthonormal_columns,
    batch_of,
    diagonal,
    norm,
    product,
    tolerance,
    widen,
)
from support.matrices import ALL_KINDS


def judge_schur(result, a):
    t, z = result
    assert_array(t, a.shape, a.dtype)
    assert_array(z, a.shape, a.dtype)
    assert_orthonormal_columns(z, tolerance(a))
    assert_factors(a, product(widen(z), widen(t)), adjoint(widen(z)))
    assert not np.tril(t, -1 if np.iscomplexobj(a) else -2).any()
    below, above = diagonal(t[..., 1:, :]), diagonal(t[..., 1:])
    blocks = below != 0
    assert not (blocks[..., 1:] & blocks[..., :-1]).any()
    assert np.array_equal(diagonal(t)[..., 1:][blocks], diagonal(t)[..., :-1][blocks])
    assert np.all(abs(below[blocks]) <= abs(above[blocks]) * (1 + tolerance(a)))
    assert np.array_equal(np.sign(below[blocks]), -np.sign(above[blocks]))


def judge_sylvester(x, a, b, q):
    assert_array(x, (*batch_of(a, b, q), *q.shape[-2:]), q.dtype)
    residual = norm(product(widen(a), widen(x)) + product(widen(x), widen(b)) - q)
    assert_at_most(residual, tolerance(q) * (norm(a) + norm(b)) * norm(x), "the residual")


def equation(source):
    second = replace(source, batch=source.second_batch)
    return shifted(source), shifted(second), source.second(source.rows, source.rows) * source.scale


OPERATIONS = [
    Operation(
        "schur",
        lambda s: (s.general(),),
        judge_schur,
        kinds=ALL_KINDS,
        fields=("T", "Z"),
        rejects_non_finite=True,
    ),
    Operation(
        "solve_sylvester",
        equation,
        judge_sylvester,
        kinds=(*BOUNDED, "huge", "tiny"),
        minor=True,
        rejects_non_finite=True,
    ),
]
