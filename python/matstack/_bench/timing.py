"""Measures a cell, and the device's copy bandwidth."""

import functools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Final

import numpy as np

from matstack import get_num_threads
from matstack._bench.libraries import Library
from matstack._bench.operands import elements_of, make_operands
from matstack._bench.problems import worst_error
from matstack._bench.results import Cell
from matstack._bench.timer import median_seconds
from matstack._types import Array

_REPEATS: Final = 5
_ERROR_BOUND: Final = 30
# Long enough for the last library's threads to stop spinning.
_PAUSE_SECONDS: Final = 0.04
# A peer gets more of the stack until its call would take this long. A GPU can need longer
# calls to fill it, which it gets while they lower the time per matrix by a fifth.
_LONG_CALL_SECONDS: Final = 0.05
_LONGEST_CALL_SECONDS: Final = 1.0


class WrongAnswerError(Exception):
    """matstack's result was not accurate, so its time means nothing."""


def measure_cell(
    libraries: Sequence[Library], op: str, dtype: str, n: int, stack_bytes: int, bandwidth: float
) -> Cell:
    ours, *peers = libraries
    count = max(1, stack_bytes // (elements_of(op, n) * np.dtype(dtype).itemsize))
    operands = make_operands(op, dtype, count, n, from_numpy=ours.from_numpy)
    bytes_moved = sum(x.nbytes for x in (*operands, *_checked_results(ours, op, operands)))

    def make_way() -> None:
        for library in libraries:
            library.free_cache()
        time.sleep(_PAUSE_SECONDS)

    make_way()
    matstack_ns = 1e9 * _call_seconds(ours, op, operands, _REPEATS) / count
    peer_ns = {}
    for peer in (peer for peer in peers if op in peer.functions):
        make_way()
        if (seconds := _peer_seconds_per_matrix(peer, op, operands)) is not None:
            peer_ns[peer.name] = 1e9 * seconds
    make_way()
    return Cell(op, dtype, n, count, 1e9 * bytes_moved / bandwidth / count, matstack_ns, peer_ns)


def copy_bandwidth(ours: Library, device: str, size: int) -> float:
    """Bytes read and written in a second, by a copy of `size` bytes."""
    source, target = (ours.from_numpy(np.ones(size // 4, np.float32)) for _ in range(2))
    threads = get_num_threads()
    with ThreadPoolExecutor(threads) as pool:

        def copy() -> None:
            if device == "cpu":
                list(pool.map(np.copyto, *(np.array_split(x, threads) for x in (target, source))))
            else:
                target[...] = source
                ours.wait_for(target)

        return 2 * size / median_seconds(copy, 2 * _REPEATS - 1)


def _checked_results(ours: Library, op: str, operands: Sequence[Array]) -> list[Array]:
    found = ours.functions[op](*operands)
    results = list(found) if isinstance(found, tuple) else [found]
    error = worst_error(op, operands, results, ours.to_numpy)
    if not error < _ERROR_BOUND:
        a = operands[0]
        raise WrongAnswerError(f"{op} of {a.dtype} {a.shape} has an error of {error:.3g} n eps")
    return results


def _peer_seconds_per_matrix(peer: Library, op: str, operands: Sequence[Array]) -> float | None:
    """Its time on the whole stack or, if that would be slow or is refused, its best on a part."""
    total = len(operands[0])
    times: list[float] = []
    untried = {max(1, total // share) for share in (256, 64, 16, 4, 1)}
    while untried:
        # Passing over those that are sure to be quick saves JAX a compilation for each.
        quick = [count for count in untried if times and count * times[-1] < _LONG_CALL_SECONDS]
        count = max(quick, default=min(untried))
        repeats = _REPEATS if count == total else 2
        try:
            seconds = _call_seconds(peer, op, [x[:count] for x in operands], repeats)
        except (RuntimeError, MemoryError):
            untried = {other for other in untried if other < count}
            continue
        if count == total:
            return seconds / count
        untried = {other for other in untried if other > count}
        is_filling = not times or seconds / count < 0.8 * min(times)
        times.append(seconds / count)
        if 4 * seconds > (_LONGEST_CALL_SECONDS if is_filling else _LONG_CALL_SECONDS):
            break
    return min(times, default=None)


def _call_seconds(library: Library, op: str, operands: Sequence[Array], repeats: int) -> float:
    call = functools.partial(library.functions[op], *map(library.from_dlpack, operands))
    return median_seconds(lambda: library.wait_for(call()), repeats)
