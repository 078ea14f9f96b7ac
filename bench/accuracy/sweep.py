"""Makes one stack for one operation, and judges each library's answers."""

import math
import sys
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .errors import BACKWARD, Errors
from .kinds import Draw
from .libraries import Library, map_arrays, on_lapack, on_numpy, on_torch
from .operands import SCALES, Source
from .operations import OPERATIONS, Operands, Operation
from .plan import Stack
from .precise import Array, widen
from .tally import BOUND, Break, Case, Findings, Tally

NO_PRINCIPAL_VALUE = -3
LAPACK_SHARE = 0.02
# LAPACK meets a measure on a matrix if it is this far inside the bound on each of so many copies.
LAPACK_MARGIN, LAPACK_COPIES = 3, 100


@dataclass(frozen=True)
class Task:
    route: str
    operation: str
    dtype: str
    stack: Stack
    seed: int


def run(task: Task, device: str | None) -> Findings:
    """On tensors on `device`, or else on NumPy arrays."""
    rng = np.random.default_rng(zlib.crc32(repr(task).encode()))
    stack, operation = task.stack, OPERATIONS[task.operation]
    source = Source(
        Draw(rng, np.dtype(task.dtype), stack.count, stack.rows, stack.columns),
        {kind: operation.kinds[kind] for kind in stack.kinds or operation.kinds},
    )
    library = on_numpy if device is None else partial(on_torch, device)
    sampled = rng.random(stack.count) < max(LAPACK_SHARE, 0.2 / stack.count**0.5)
    few = 0 if stack.count == 1 else math.ceil(stack.count**0.5 / 4)
    with np.errstate(all="ignore"):
        operands = operation.make(source)
        tally = partial(_tally, task, source, operands)
        each = np.arange(stack.count)
        return Findings(
            tally(library, each),
            tally(
                partial(library, alone=True),
                each[: few if stack.alone is None else stack.alone],
                "alone",
            ),
            tally(on_lapack, each[sampled & source.ordinary]),
            tally(on_lapack, each[sampled & ~source.ordinary]),
        )


def _tally(
    task: Task,
    source: Source,
    operands: Operands,
    library: Library,
    chosen: Array,
    manner: str = "stacked",
) -> Tally:
    if not len(chosen):
        return Tally()
    name, operation = task.operation, OPERATIONS[task.operation]
    operands, kinds = _select(operands, chosen), source.kinds[chosen]
    errors, status, answered = _measure(operation, library, operands)
    if operation.eliminates:
        errors = {measure: each / source.growth()[chosen] for measure, each in errors.items()}
    excused = np.zeros(len(chosen), bool)
    if operation.where_lapack_can and library is not on_lapack:
        missed = answered & (_largest(errors) >= BOUND)
        excused[missed] = _lapack_misses(operation, _select(operands, missed))
        errors = {measure: np.where(excused, 0, each) for measure, each in errors.items()}
    largest = _largest(errors)

    def count(mask: Any) -> Counter[Case]:
        return Counter({(name, kind): n for kind, n in Counter(kinds[mask].tolist()).items()})

    tally = Tally(
        count(slice(None)),
        count(~answered),
        count(largest >= BOUND),
        count(excused),
        {(name, measure, task.dtype): float(each.max()) for measure, each in errors.items()},
    )
    for case in tally.over_bound:
        worst = int(np.where(kinds == case[1], largest, 0).argmax())
        measure = next(key for key, each in errors.items() if each[worst] == largest[worst])
        scale = SCALES[source.scales[chosen[worst]]]
        details = f"{scale}, {manner}, {measure}, status {status[worst]}"
        kept = _select(operands, [worst])
        tally.breaks.append(Break(largest[worst], case, task.dtype, task.route, details, kept))
    return tally


def _measure(
    operation: Operation, library: Library, operands: Operands
) -> tuple[Errors, Array, Array]:
    """(errors in units of n·eps, statuses, which matrices were answered)."""
    try:
        result, status = operation.compute(library, *operands)
    except RuntimeError as error:
        # A call that raises has lost all its matrices, but must not lose the sweep's report too.
        print(f"{operands[0].dtype} {operands[0].shape}: {error}", file=sys.stderr)
        count = len(operands[0])
        return {BACKWARD: np.full(count, np.inf)}, np.full(count, -1), np.zeros(count, bool)
    answered = (status == 0) & (operation.may_be_infinite or _is_finite(result))
    errors = _errors(operation, operands, result, status, answered)
    unit = max(operands[0].shape[1:]) * float(np.finfo(operands[0].dtype).eps)
    errors = {key: np.where(np.isnan(each), np.inf, each / unit) for key, each in errors.items()}
    return errors, status, answered


def _largest(errors: Errors) -> Array:
    return np.max(list(errors.values()), axis=0)


def _lapack_misses(operation: Operation, operands: Operands) -> Array:
    """On the matrix or on any near copy, so that LAPACK's luck binds nobody.

    A copy has other last bits, and a slight diagonal similarity that balancing may not undo.
    """
    a, *known = operands
    rng, missed = np.random.default_rng(0), np.zeros(len(a), bool)
    copy = a
    for _ in range(LAPACK_COPIES):
        if missed.all():
            break
        errors, _, _ = _measure(operation, on_lapack, _select((copy, *known), ~missed))
        missed[~missed] = _largest(errors) >= BOUND / LAPACK_MARGIN
        factors = rng.uniform(1, 2, (*a.shape[:2], 1)).astype(np.longdouble)
        copy = (a * factors / factors.mT).astype(a.dtype)
    return missed


def _errors(
    operation: Operation, operands: Operands, result: Any, status: Array, answered: Array
) -> Errors:
    """A matrix that no judge accepts keeps an infinite error."""
    info = np.finfo(operands[0].dtype)
    errors = {}
    if answered.any():
        found = operation.judge(info, *_widened((result, *operands), answered))
        for measure, values in found.items():
            errors[measure] = np.where(answered, 0, np.inf)
            errors[measure][answered] = values
    if not answered.all():
        backward = errors.setdefault(BACKWARD, np.full(len(status), np.inf))
        excusable = ~answered & ((status >= 0) | (status == NO_PRINCIPAL_VALUE))
        if operation.judge_failure and excusable.any():
            backward[excusable] = operation.judge_failure(info, *_widened(operands, excusable))
    return errors


def _select(value: Any, index: Any) -> Any:
    return map_arrays(lambda array: array[index], value)


def _widened(value: Any, index: Array) -> Any:
    return map_arrays(lambda x: widen(x) if x.dtype.kind in "fc" else x, _select(value, index))


def _is_finite(result: Any) -> Array:
    parts = result if isinstance(result, tuple) else (result,)
    return np.all([np.isfinite(x).reshape(len(x), -1).all(axis=1) for x in parts], axis=0)
