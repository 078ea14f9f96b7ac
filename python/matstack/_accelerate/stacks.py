"""Computes a call of a Python function of NumPy's or SciPy's, on stacks of ndarrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from matstack import _native
from matstack._accelerate.verdicts import DeclinedError, Verdict, require
from matstack._signals import is_from_signal_handler
from matstack._types import Array, DType, Shape


def require_plain(first: Array, *others: Array) -> None:
    """Decline all but ndarrays of one floating type, which no library would convert or wrap."""
    require(type(first) is np.ndarray and first.dtype.char in "fdFD" and first.dtype.isnative)
    for other in others:
        require(type(other) is np.ndarray and other.dtype == first.dtype)


def real_type(dtype: DType) -> DType:
    return np.dtype(dtype.char.lower())


class Call:
    """A call that has been taken, with the way back to the library for its doubtful members."""

    def __init__(
        self, original: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        self._original = original
        self._arguments = arguments
        self.keywords = keywords
        self.handed_back = 0

    def compute(
        self,
        routine: str,
        inputs: tuple[Array, ...],
        members: Sequence[tuple[DType, Shape]],
        **options: object,
    ) -> tuple[Array, ...]:
        """Give the routine's results, one of whose members has each of these types and shapes.

        They must be the library's first results, in order, but for axes of length 1. The first and
        the last input are the ones that broadcast.
        """
        require(all(each.size for each in inputs))
        batch = inputs[0].shape[:-2]
        if inputs[-1].shape[:-2] != batch:
            batch = np.broadcast_shapes(batch, inputs[-1].shape[:-2])
        results = tuple(np.empty((*batch, *shape), dtype) for dtype, shape in members)
        if doubtful := _native.run_and_doubt(routine, inputs, results, options):
            if 2 * len(doubtful) > math.prod(batch):
                raise DeclinedError(Verdict.DOUBTFUL)
            places = np.unravel_index(doubtful, batch)
            for ours, theirs in zip(results, self._ask_library(places), strict=False):
                ours[places] = theirs.reshape(len(doubtful), *ours.shape[len(batch) :])
            self.handed_back = len(doubtful)
        return results

    def _ask_library(self, places: tuple[Array, ...]) -> Sequence[Array]:
        def pick(value: Any) -> Any:
            if isinstance(value, (tuple, list)):
                return tuple(map(pick, value))
            if not isinstance(value, np.ndarray) or value.dtype.kind == "b":
                return value
            # Pivots are the only integers.
            own_batch = value.shape[: -1 if value.dtype.kind == "i" else -2]
            axes = zip(places[len(places) - len(own_batch) :], own_batch, strict=True)
            return value[(*(place % extent for place, extent in axes), ...)]

        arguments = pick(self._arguments)
        keywords = {name: pick(value) for name, value in self.keywords.items()}
        try:
            found = _native.call_unaccelerated(lambda: self._original(*arguments, **keywords))
        except Exception as error:
            if is_from_signal_handler(error):
                raise
            # The library's message may name a place in the batch, so it must see the whole call.
            raise DeclinedError(Verdict.DOUBTFUL) from None
        return found if isinstance(found, (tuple, list)) else [found]
