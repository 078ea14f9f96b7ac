"""What a benchmark measured, and its JSON form."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cell:
    """Times are nanoseconds per matrix. A peer that refused the problem has none."""

    op: str
    dtype: str
    n: int
    matrices: int
    floor_ns: float
    matstack_ns: float
    peer_ns: dict[str, float]

    @property
    def speedup(self) -> float | None:
        return min(self.peer_ns.values()) / self.matstack_ns if self.peer_ns else None


@dataclass(frozen=True)
class Run:
    """The cells of one device. `peers` gives each one's version."""

    device: str
    hardware: str
    version: str
    peers: dict[str, str]
    command: str
    copy_bytes_per_second: float
    cells: list[Cell]


def save(runs: Sequence[Run], path: Path) -> None:
    path.write_text(json.dumps([dataclasses.asdict(run) for run in runs], indent=1) + "\n")


def load(path: Path) -> list[Run]:
    try:
        return [
            Run(**run | {"cells": [Cell(**cell) for cell in run["cells"]]})
            for run in json.loads(path.read_bytes())
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not the JSON of a benchmark: {error}") from None
