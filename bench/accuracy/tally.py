"""What a sweep found, in units of n·eps."""

from collections import Counter
from dataclasses import dataclass, field

from .precise import Array

BOUND = 30

# The operation, the measure and the type.
Cell = tuple[str, str, str]
# The operation and the kind of matrix.
Case = tuple[str, str]


@dataclass
class Break:
    error: float
    case: Case
    dtype: str
    route: str
    details: str
    operands: tuple[Array, ...]

    def __str__(self) -> str:
        rows, columns = self.operands[0].shape[1:]
        operation, kind = self.case
        return f"{operation}, {self.dtype}, {rows}x{columns}, {self.route}: {kind}, {self.details}"


@dataclass
class Tally:
    matrices: Counter[Case] = field(default_factory=Counter)
    unanswered: Counter[Case] = field(default_factory=Counter)
    over_bound: Counter[Case] = field(default_factory=Counter)
    excused: Counter[Case] = field(default_factory=Counter)  # since LAPACK misses them too
    worst: dict[Cell, float] = field(default_factory=dict)
    breaks: list[Break] = field(default_factory=list)  # the worst of each kind in each stack

    def add(self, other: "Tally") -> None:
        self.matrices += other.matrices
        self.unanswered += other.unanswered
        self.over_bound += other.over_bound
        self.excused += other.excused
        self.breaks += other.breaks
        for cell, error in other.worst.items():
            self.worst[cell] = max(error, self.worst.get(cell, 0))

    def __add__(self, other: "Tally") -> "Tally":
        total = Tally()
        total.add(self)
        total.add(other)
        return total


@dataclass
class Findings:
    stacked: Tally = field(default_factory=Tally)
    alone: Tally = field(default_factory=Tally)
    # LAPACK does not promise the ends of the range, so its sample is in two parts.
    lapack_ordinary: Tally = field(default_factory=Tally)
    lapack_extreme: Tally = field(default_factory=Tally)

    @property
    def everything(self) -> Tally:
        return self.stacked + self.alone

    @property
    def lapack(self) -> Tally:
        return self.lapack_ordinary + self.lapack_extreme

    def add(self, other: "Findings") -> None:
        self.stacked.add(other.stacked)
        self.alone.add(other.alone)
        self.lapack_ordinary.add(other.lapack_ordinary)
        self.lapack_extreme.add(other.lapack_extreme)
