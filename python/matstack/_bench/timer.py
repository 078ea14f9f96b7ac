"""The timer of every benchmark. A call must wait for its own work on a GPU."""

import statistics
import time
from collections.abc import Callable, Sequence

Call = Callable[[], object]


def time_rounds(
    calls: Sequence[Call],
    rounds: int,
    *,
    repeats: int = 1,
    least_seconds: float = 0,
    clock: Callable[[], float] = time.perf_counter,
) -> list[list[float]]:
    """Each call's seconds in each round, as the mean of `repeats` calls.

    They take turns, so that a busy spell of the machine slows them alike. Rounds are added until
    `least_seconds` have passed.
    """
    seconds: list[list[float]] = [[] for _ in calls]
    end = clock() + least_seconds
    while len(seconds[0]) < rounds or clock() < end:
        for call, taken in zip(calls, seconds, strict=True):
            start = clock()
            for _ in range(repeats):
                call()
            taken.append((clock() - start) / repeats)
    return seconds


def fastest(
    calls: Sequence[Call],
    rounds: int,
    *,
    repeats: int = 1,
    least_seconds: float = 0,
    clock: Callable[[], float] = time.perf_counter,
) -> list[float]:
    """The seconds of each call's best round."""
    timed = time_rounds(calls, rounds, repeats=repeats, least_seconds=least_seconds, clock=clock)
    return [min(taken) for taken in timed]


def median_seconds(call: Call, rounds: int) -> float:
    """One more call comes first and is not counted, since it may compile or fill caches."""
    return statistics.median(time_rounds([call], 1 + rounds)[0][1:])
