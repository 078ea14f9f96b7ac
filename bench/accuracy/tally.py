"""What a sweep found, in units of n·eps."""

from collections import Counter
from dataclasses import dataclass, field

from .precise import Array

BOUND = 30

# The operation, the measure and the type.
Cell = tuple[str, str, str]


@dataclass
class Break:
    error: float
    description: str
    operands: tuple[Array, ...]


@dataclass
class Tally:
    matrices: Counter[str] = field(default_factory=Counter)  # by operation, as are the next three
    unanswered: Counter[str] = field(default_factory=Counter)
    over_bound: Counter[str] = field(default_factory=Counter)
    plain_residual_over_bound: Counter[str] = field(default_factory=Counter)
    worst: dict[Cell, float] = field(default_factory=dict)
    breaks: list[Break] = field(default_factory=list)  # the worst of each stack that had any

    def add(self, other: "Tally") -> None:
        self.matrices += other.matrices
        self.unanswered += other.unanswered
        self.over_bound += other.over_bound
        self.plain_residual_over_bound += other.plain_residual_over_bound
        self.breaks += other.breaks
        for cell, error in other.worst.items():
            self.worst[cell] = max(error, self.worst.get(cell, 0))


@dataclass
class Findings:
    everything: Tally = field(default_factory=Tally)
    # LAPACK does not promise the ends of the range, so its sample is in two parts.
    lapack_ordinary: Tally = field(default_factory=Tally)
    lapack_extreme: Tally = field(default_factory=Tally)

    def add(self, other: "Findings") -> None:
        self.everything.add(other.everything)
        self.lapack_ordinary.add(other.lapack_ordinary)
        self.lapack_extreme.add(other.lapack_extreme)
