"""Reads what `python -m bench.record` kept."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..markdown import Row, read_tables

DEVICES = {"cpu": "CPU", "cuda": "GPU"}


@dataclass
class Results:
    """Remembers the files that it has read, so that a figure can name its sources."""

    folder: Path
    used: dict[str, str] = field(default_factory=dict)

    def devices(self, name: str) -> list[str]:
        return [device for device in DEVICES if self._files(device, name)]

    def text(self, device: str, name: str) -> str:
        file = f"{device}/{name}.md"
        return self.used.setdefault(file, (self.folder / file).read_text(encoding="utf-8"))

    def rows(self, device: str, name: str, table: int = 0) -> list[Row]:
        return read_tables(self.text(device, name))[table]

    def runs(self, device: str, name: str) -> list[Row]:
        """The rows of NAME-earlier.md, and then those of NAME.md."""
        return [row for file in self._files(device, name) for row in self.rows(device, file)]

    def about(self) -> dict[str, dict[str, str]]:
        """The command, hardware and versions of each file."""
        pattern = re.compile(r"^- (\w+): (.*)", re.MULTILINE)
        return {file: dict(pattern.findall(text)) for file, text in self.used.items()}

    def sources(self) -> str:
        about = self.about().items()
        return "\n".join(f"- `{file}`: {x['Command']} on {x['Hardware']}" for file, x in about)

    def _files(self, device: str, name: str) -> list[str]:
        names = (f"{name}-earlier", name)
        return [each for each in names if (self.folder / device / f"{each}.md").exists()]


def number(text: str) -> float:
    return float(text.replace(",", ""))


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups


def speed_up(*runs: Row) -> float | None:
    """Of one cell: the least time of any peer in any run, over matstack's in the last."""
    times = [
        (title.partition(",")[0], number(text))
        for row in runs
        for title, text in row.items()
        if title.endswith((", ns", ", µs", ", ms")) and text
    ]
    peers = [time for name, time in times if name not in ("matstack", "Floor")]
    return min(peers) / dict(times)["matstack"] if peers else None


# By function, type and n.
Cells = dict[tuple[str, str, int], float]


def stack_cells(results: Results, device: str, name: str = "stacks") -> Cells:
    """A later run replaces a cell."""
    return {
        (row["Function"], row["Type"], int(row["n"])): speed_up(row)
        for row in results.runs(device, name)
    }


def specialist_cells(results: Results, device: str) -> Cells:
    """A specialist keeps its best time from any run. Without cuSolverDx, a GPU's cell has none."""
    cells = grouped(results.runs(device, "specialists"), "Function", "Type", "n")
    return {
        (function, dtype, int(n)): speed_up(*runs)
        for (function, dtype, n), runs in cells.items()
        if device == "cpu" or any(row["cuSolverDx, ns"] for row in runs)
    }


def program_gains(results: Results, device: str) -> dict[str, float]:
    return {
        row["Program"]: number(row["Plain, ms"]) / number(row["Accelerated, ms"])
        for row in results.rows(device, "programs")
    }
