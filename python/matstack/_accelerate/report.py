"""What became of the calls in a block of `accelerate()`."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from matstack import _native
from matstack._accelerate.verdicts import Verdict

_OUTCOMES: Final = {
    Verdict.TAKEN: "taken",
    Verdict.LONE: "declined: a lone matrix",
    Verdict.FEW: "declined: too few matrices",
    Verdict.SIZE: "declined: no gain at this size",
    Verdict.ARGUMENTS: "declined: its types, shapes or options",
    Verdict.DOUBTFUL: "declined: matrices fail, or nearly do",
    Verdict.FAULT: "declined: a fault in matstack",
}
_SHAPES_SHOWN: Final = 3
_LINES_SHOWN: Final = 10


class _Kind(NamedTuple):
    """Calls that are counted together. A shape that is not known has no rows."""

    function: str
    verdict: int
    dtype: str
    on_gpu: bool
    members: int
    rows: int
    columns: int
    sides: int

    def describe_shape(self) -> str:
        if not self.rows:
            return "other shapes"
        second = ""
        if self.sides:
            second = f" with {self.sides} column{'s' * (self.sides > 1)}"
        where = " on CUDA" * self.on_gpu
        return f"{self.members} of {self.rows}x{self.columns}{second}, {self.dtype}{where}"


class _Tally(NamedTuple):
    calls: Counter[_Kind]
    nanoseconds: Counter[_Kind]
    handed_back: Counter[_Kind]
    # Estimates of the lone calls, by function, file and line.
    lines: Counter[tuple[str, str, int]]
    # By function and message.
    faults: Counter[tuple[str, str]]
    seconds: float

    @classmethod
    def now(cls) -> "_Tally":
        rows, lines, faults = _native.describe_tally()
        calls, nanoseconds, handed_back = (
            Counter({_Kind(*kind): counts[i] for kind, counts in rows.items()}) for i in range(3)
        )
        seconds = time.perf_counter()
        return cls(calls, nanoseconds, handed_back, Counter(lines), Counter(faults), seconds)

    def since(self, start: "_Tally") -> "_Tally":
        return _Tally(*(now - then for now, then in zip(self, start, strict=True)))  # type: ignore[operator]

    def seconds_in(self, kinds: Iterable[_Kind]) -> float:
        return sum(self.nanoseconds[kind] for kind in kinds) / 1e9

    def by_function(self, taken: bool) -> Counter[str]:
        counts: Counter[str] = Counter()
        for kind, calls in self.calls.items():
            if (kind.verdict == Verdict.TAKEN) == taken:
                counts[kind.function] += calls
        return counts


class Report:
    """Calls by function, such as "numpy.linalg.solve". It is up to date until its block ends."""

    def __init__(self) -> None:
        self._start = _Tally.now()
        self._whole: _Tally | None = None

    @property
    def taken(self) -> Counter[str]:
        return self._tally().by_function(taken=True)

    @property
    def declined(self) -> Counter[str]:
        return self._tally().by_function(taken=False)

    def _tally(self) -> _Tally:
        return self._whole or _Tally.now().since(self._start)

    def __repr__(self) -> str:
        return f"Report(taken={self.taken!r}, declined={self.declined!r})"

    def __str__(self) -> str:
        tally = self._tally()
        parts = (_summary(tally), _table(tally), _loops(tally), _faults(tally))
        return "\n\n".join(filter(None, map("\n".join, parts)))


@contextlib.contextmanager
def recording() -> Iterator[Report]:
    report = Report()
    try:
        yield report
    finally:
        report._whole = report._tally()


def _summary(tally: _Tally) -> Iterator[str]:
    taken = tally.seconds_in(kind for kind in tally.calls if kind.verdict == Verdict.TAKEN)
    declined = tally.seconds_in(kind for kind in tally.calls if kind.verdict != Verdict.TAKEN)
    yield (
        f"Of {tally.seconds:.3f} s, calls that matstack took ran for {taken:.3f} s, "
        f"and those that it declined for {declined:.3f} s."
    )
    if any(kind.on_gpu or kind.function.startswith("jax.") for kind in tally.calls):
        yield "Times leave out work that a GPU or JAX does later. JAX's calls count when compiled."


def _table(tally: _Tally) -> Iterator[str]:
    yield f"{'function':<48}{'taken':>9}{'declined':>10}{'seconds':>10}"
    functions = defaultdict(list)
    for kind in sorted(tally.calls, key=lambda kind: -tally.nanoseconds[kind]):
        functions[kind.function].append(kind)
    for function, kinds in sorted(functions.items(), key=lambda each: -tally.seconds_in(each[1])):
        yield _row(tally, function, kinds)
        for kind in kinds[:_SHAPES_SHOWN]:
            yield _row(tally, f"  {kind.describe_shape()}", [kind]) + _outcome(tally, [kind])
        for verdict in Verdict:
            if rest := [kind for kind in kinds[_SHAPES_SHOWN:] if kind.verdict == verdict]:
                yield _row(tally, "  other shapes", rest) + _outcome(tally, rest)


def _row(tally: _Tally, title: str, kinds: list[_Kind]) -> str:
    calls = sum(tally.calls[kind] for kind in kinds)
    taken = sum(tally.calls[kind] for kind in kinds if kind.verdict == Verdict.TAKEN)
    return f"{title:<48}{taken:>9}{calls - taken:>10}{tally.seconds_in(kinds):>10.4f}"


def _outcome(tally: _Tally, kinds: list[_Kind]) -> str:
    handed_back = sum(tally.handed_back[kind] for kind in kinds)
    exceptions = f", but for {handed_back} of the matrices" if handed_back else ""
    return f"  {_OUTCOMES[Verdict(kinds[0].verdict)]}{exceptions}"


def _loops(tally: _Tally) -> Iterator[str]:
    if tally.lines:
        yield "These lines loop over single matrices. A stack, or ms.fuse, would be quicker:"
    for (function, file, line), calls in tally.lines.most_common(_LINES_SHOWN):
        yield f"  {file}:{line}: about {calls} calls of {function}"


def _faults(tally: _Tally) -> Iterator[str]:
    if tally.faults:
        yield "After these faults in matstack, the library did the call:"
    for (function, message), calls in tally.faults.most_common():
        yield f"  {function}, {calls} of its calls: {message}"
