"""Makes one stack for one operation, and judges each library's answers."""

import zlib
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .errors import BACKWARD, PLAIN_RESIDUAL, Errors
from .libraries import Library, map_arrays, on_lapack, on_numpy, on_torch
from .operands import Source
from .operations import OPERATIONS, Operands, Operation
from .plan import Stack
from .precise import Array, widen
from .tally import BOUND, Break, Findings, Tally

LAPACK_SHARE = 0.02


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
    stack = task.stack
    source = Source(rng, np.dtype(task.dtype), stack.count, stack.rows, stack.columns)
    library = on_numpy if device is None else partial(on_torch, device)
    sampled = rng.random(stack.count) < max(LAPACK_SHARE, 0.2 / stack.count**0.5)
    with np.errstate(all="ignore"):
        operands = OPERATIONS[task.operation].make(source)
        tally = partial(_tally, task, source, operands)
        return Findings(
            tally(library, np.arange(stack.count)),
            tally(on_lapack, np.flatnonzero(sampled & source.ordinary)),
            tally(on_lapack, np.flatnonzero(sampled & ~source.ordinary)),
        )


def _tally(
    task: Task, source: Source, operands: Operands, library: Library, chosen: Array
) -> Tally:
    if not len(chosen):
        return Tally()
    name, operation = task.operation, OPERATIONS[task.operation]
    operands = _select(operands, chosen)
    result, status = operation.compute(library, *operands)
    answered = (status == 0) & (operation.may_be_infinite or _is_finite(result))
    errors = _errors(operation, operands, result, status, answered)

    unit = max(task.stack.rows, task.stack.columns) * float(np.finfo(task.dtype).eps)
    unit *= source.growth()[chosen] if operation.eliminates else 1
    errors = {key: np.where(np.isnan(each), np.inf, each / unit) for key, each in errors.items()}
    largest = np.max([each for key, each in errors.items() if key != PLAIN_RESIDUAL], axis=0)
    tally = Tally(
        Counter({name: len(chosen)}),
        Counter({name: int((~answered).sum())}),
        Counter({name: int((largest >= BOUND).sum())}),
        Counter({name: int(np.sum(errors.get(PLAIN_RESIDUAL, 0) >= BOUND))}),
        {(name, key, task.dtype): float(each.max()) for key, each in errors.items()},
    )
    if largest[worst := int(largest.argmax())] >= BOUND:
        description = (
            f"{name}, {task.dtype}, {task.stack.rows}x{task.stack.columns}, {task.route}: "
            f"{source.describe(chosen[worst])}, status {status[worst]}"
        )
        tally.breaks.append(Break(float(largest[worst]), description, _select(operands, [worst])))
    return tally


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
        excusable = ~answered & (status >= 0)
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
