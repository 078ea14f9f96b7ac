"""The library's operations on traced values."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Final

import numpy as np

from matstack import _native
from matstack._adapters.base import INT32, require_integers
from matstack._arguments import REPORT_FAILURES
from matstack._fusion.program import Origin
from matstack._fusion.tape import current_tape, users_line
from matstack._fusion.values import (
    Value,
    cast,
    constant,
    lift,
    real_type,
    record,
    refuse_batch,
    reshaped,
)
from matstack._specs import ON_COLUMNS, BoundOperation, Kind, is_optional
from matstack._tracing.framework import bind
from matstack._types import Array, DType

# In multiply-adds. Less than this costs no more than a pass saves.
_MOST_REPEATED_WORK: Final = 2000
_PRODUCTS: Final = ("matmul", "matvec")


def serve(
    function: str,
    arrays: tuple[Array, ...],
    options: Mapping[str, object],
    report: int,
    out: Array,
    storage: str | None,
) -> tuple[list[Array], Array]:
    """Give a public function's results and status."""
    if out is not None or storage is not None:
        raise TypeError(f"{function}: {storage or 'out='} cannot be fused")
    for name, value in options.items():
        if isinstance(value, Value):
            raise TypeError(
                f"{function}: {name} must be a constant, but a fused function's arguments are "
                "run-time values. Bind it by functools.partial"
            )
    *results, status = run(bind(function, options), arrays, counts=report == REPORT_FAILURES)
    return results, status


def run(operation: BoundOperation, arrays: Sequence[Array], counts: bool = False) -> list[Array]:
    """Give the results, and then the status. If the step `counts`, its failure fails the member."""
    function, spec = operation.function, operation.spec
    inputs = [lift(x) for x in arrays]
    dtype = _working_type([x for x, k in zip(inputs, spec.kinds, strict=False) if k == Kind.VALUES])
    for i, (x, kind) in enumerate(zip(inputs, spec.kinds, strict=False)):
        if kind == Kind.INDICES:
            require_integers(x.type)
        stays_real = kind == Kind.TOLERANCES or (function in _PRODUCTS and x.type.kind != "c")
        inputs[i] = cast(
            x, INT32 if kind == Kind.INDICES else real_type(dtype) if stays_real else dtype
        )
    if function == "matmul":
        return [matmul(*inputs), None]

    for x, name, axes in zip(inputs, spec.inputs, spec.core_axes, strict=False):
        if len(x.core) > axes:
            raise ValueError(f"{function}: {name} has shape {x.core} in a member, which is a stack")
        if len(x.core) < axes and x.batch_rank:
            refuse_batch(f"{function} of {name}, of shape {x.shape},")
    types, cause = _native.dry_run(function, [(x.type, x.core) for x in inputs], operation.options)
    if function == "matrix_power":
        return _power(inputs[0], operation.options["n"], counts)
    if function == "matvec":
        column = matmul(inputs[0], reshaped(inputs[1], (*inputs[1].core, 1)))
        return [reshaped(column, types[0][1]), None]
    function = ON_COLUMNS.get(function, function)
    operation = operation._replace(function=function)

    matrices = [
        _as_matrix(x, axes) for x, axes in zip(inputs, operation.signature.inputs, strict=False)
    ]
    _, shapes = operation.signature.shapes([x.core for x in matrices], lambda *_: ())
    tape, number = current_tape(), 0
    if _repeats_much(function, inputs):
        tape.obstacle = f"a single {function} factors its shared matrix only once"
    if counts and cause is not None:
        tape.origins.append(Origin(function, users_line(), cause))
        number = len(tape.origins)
    if tape.condition is not None:
        matrices.append(Value(tape, tape.condition, frozenset(), False))
    parameters = (function, tuple(operation.options.items()), number, tape.condition is not None)
    step = record("step", matrices, parameters, (), INT32)
    results = [
        reshaped(record("result", (step,), (i,), shape, result_type), core)
        for i, (shape, (result_type, core)) in enumerate(zip(shapes, types, strict=True))
    ]
    status = record("result", (step,), (len(results),), (), INT32) if spec.can_fail else None
    return [*results, status]


def _repeats_much(function: str, inputs: Sequence[Value]) -> bool:
    """Whether each member would spend most of a step on factoring a matrix that all share."""
    if function not in ("solve", "lstsq") or inputs[0].batch_rank or not inputs[1].batch_rank:
        return False
    order = min(inputs[0].core)
    sides = math.prod(inputs[1].core[1:])
    return 2 * sides < order and math.prod(inputs[0].core) * order > _MOST_REPEATED_WORK


def _working_type(values: Sequence[Value]) -> DType:
    common = np.result_type(*(x.type for x in values))
    wanted = np.promote_types(common, np.float32) if common.kind in "fc" else np.dtype(np.float64)
    return current_tape().held(wanted)


def _as_matrix(x: Value, axes: Sequence[str]) -> Array:
    if len(x.core) == len(axes):
        return x
    return reshaped(x, tuple(1 if is_optional(axis) else x.core[0] for axis in axes))


def matmul(a: Value, b: Value) -> Array:
    """A batch of vectors times one matrix is a batch of rows, as the libraries take it."""
    shapes = f"{a.shape} and {b.shape}"
    if not (1 <= len(a.core) <= 2 and 1 <= len(b.core) <= 2):
        if not all(x.core or not x.batch_rank for x in (a, b)):
            refuse_batch(f"matmul of shapes {shapes}")
        raise ValueError(f"matmul: got shapes {shapes}, expected a matrix or a vector in a member")
    if b.batch_rank and (len(b.core) == 1 or (len(a.core) == 1 and a.batch_rank)):
        refuse_batch(f"matmul of shapes {shapes}")
    if a.core[-1] != b.core[0]:
        raise ValueError(f"matmul: shapes {shapes} do not fit: b needs {a.core[-1]} rows")
    left, right = reshaped(a, (1, *a.core)[-2:]), reshaped(b, (*b.core, 1)[:2])
    dtype = np.promote_types(a.type, b.type)
    product = record("matmul", (left, right), (), (left.core[0], right.core[1]), dtype)
    return reshaped(product, a.core[:-1] + b.core[1:])


_INVERSE: Final = BoundOperation("inv", {})


def _power(a: Value, exponent: int, counts: bool) -> list[Any]:
    status = constant(np.int32(0), a.sources)
    if exponent == 0:
        return [constant(np.eye(a.core[0], dtype=a.type), a.sources), status]
    if exponent < 0:
        a, status = run(_INVERSE, [a], counts)
    power = a
    for bit in itertools.islice(bin(abs(exponent)), 3, None):
        power = matmul(power, power)
        if bit == "1":
            power = matmul(power, a)
    return [power, status]
