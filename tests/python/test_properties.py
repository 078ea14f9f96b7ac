"""Combinations of shape, stride, scale and spectrum that nobody thought to list."""

import numpy as np
import pytest

from operations import OPERATIONS
from operations.operation import is_floating, select
from support import layouts
from support.devices import arrays_in
from support.matrices import DTYPES

pytest.importorskip("hypothesis")

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays, from_dtype, mutually_broadcastable_shapes

# A device holds no state, so the examples of one test can share it.
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=15,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def dtypes(op):
    return st.sampled_from([dtype for dtype in DTYPES if dtype.kind == "f" or not op.real_only])


def shapes(op, largest):
    size = st.integers(1, largest)
    return st.tuples(size, size) if op.rectangular else size.map(lambda n: (n, n))


@pytest.mark.parametrize("op", OPERATIONS, ids=str)
@seeded
@given(drawn=st.data())
def test_prescribed_spectra(device, op, drawn):
    draw = drawn.draw
    dtype = draw(dtypes(op), label="dtype")
    first, second = draw(mutually_broadcastable_shapes(num_shapes=2, max_dims=2)).input_shapes
    reach = np.finfo(dtype).maxexp // 2 if "huge" in op.kinds else 0
    operands = op.operands(
        draw(generators),
        dtype,
        first,
        *draw(shapes(op, 36), label="shape"),
        kind=draw(st.sampled_from(op.kinds), label="kind"),
        exponent=draw(st.integers(-reach, reach), label="exponent"),
        right_hand_sides=draw(st.integers(1, 40), label="right-hand sides"),
        second_batch=second,
    )
    choices = [np.copy, *layouts.FORWARD_LAYOUTS] + layouts.NUMPY_LAYOUTS * (not device.is_cuda)
    views = [draw(st.sampled_from(choices), label="layout")(x) for x in operands]
    op.verify(device.call(op, *views), operands)


# Those that must succeed on any finite matrix, and have no cut that a value could fall on.
TOTAL = [op for op in OPERATIONS if "steep" in op.kinds]


@pytest.mark.parametrize("op", TOTAL, ids=str)
@seeded
@given(drawn=st.data())
def test_sparse_whole_numbers(device, op, drawn):
    """Exact zeros, ties and exact dependence, which random floats never have."""
    draw = drawn.draw
    rng, dtype, shape = (
        draw(generators),
        draw(dtypes(op), label="dtype"),
        draw(shapes(op, 9), label="shape"),
    )
    _, *others = op.operands(rng, dtype, (24,), *shape)
    units = [1, -1, 2] + [1j, -1j] * (dtype.kind == "c")
    a = rng.choice(units, (24, *shape)) * (rng.random((24, *shape)) < rng.random((24, 1, 1)))
    op.exercise(device, (a.astype(dtype), *others))


@pytest.mark.parametrize("op", OPERATIONS, ids=str)
@seeded
@given(drawn=st.data())
def test_any_values_at_all_leave_the_neighbours_alone(device, op, drawn):
    draw = drawn.draw
    dtype, shape = draw(dtypes(op), label="dtype"), draw(shapes(op, 6), label="shape")
    operands = op.operands(draw(generators), dtype, (3,), *shape)
    operands[0][1] = draw(arrays(dtype, shape, elements=from_dtype(dtype)), label="matrix")

    if op.can_fail:
        result, status = device.call(op.with_status, *operands)
        assert status[0] == status[2] == 0
        assert status[1] in (0, -2, -3, *range(1, max(shape) + 1))
        if status[1] and op.function != "lu_factor":
            assert all(np.isnan(x[1]).all() for x in arrays_in(result) if is_floating(x))
    else:
        result = device.call(op, *operands)
    op.verify(select(result, [0, 2]), select(operands, [0, 2]))
