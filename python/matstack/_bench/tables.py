"""A run as text: rows for the terminal, and Markdown tables."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Final

from matstack._bench.results import Cell, Run

_LARGEST_SMALL_N: Final = 32
_TIMES: Final = "\N{MULTIPLICATION SIGN}"


def heading(run: Run) -> str:
    columns = _terminal_row("", "", "n", ["matstack", *run.peers, "speed-up", "x floor"])
    return (
        f"\n{run.hardware}, copying {run.copy_bytes_per_second / 1e9:.0f} GB/s\n"
        f"Nanoseconds per matrix, and the speed-up over the fastest peer\n{columns}"
    )


def row(run: Run, cell: Cell) -> str:
    times = [cell.matstack_ns, *map(cell.peer_ns.get, run.peers)]
    figures = [_rounded(ns, 3) if ns else "none" for ns in times]
    figures += [_ratio(cell.speedup, "x"), _over_floor(cell)]
    return _terminal_row(cell.op, cell.dtype, str(cell.n), figures)


def markdown(run: Run) -> str:
    peers = ", ".join(f"{name} {version}" for name, version in run.peers.items())
    dtypes = ", ".join(dict.fromkeys(cell.dtype for cell in run.cells))
    paragraphs = [
        f"**{run.hardware}**, beside {peers}.\n"
        f"Measured by `{run.command}`, with matstack {run.version}.",
        f"Speed-ups over {dtypes}:",
        _summary(run.cells),
        "The cells are nanoseconds per matrix, then the speed-up and the multiple of the floor.",
        _grid(run.cells),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _summary(cells: Sequence[Cell]) -> str:
    ops = list(dict.fromkeys(cell.op for cell in cells))
    rows = []
    for relation, is_small in (("\N{LESS-THAN OR EQUAL TO}", True), (">", False)):
        group = [cell for cell in cells if (cell.n <= _LARGEST_SMALL_N) == is_small]
        if not group:
            continue
        speedups = [[c.speedup for c in group if c.op == op and c.speedup] for op in ops]
        for name, combine in (("geometric mean", statistics.geometric_mean), ("worst cell", min)):
            ratios = [_ratio(combine(each) if each else None, _TIMES) for each in speedups]
            rows.append([f"n {relation} {_LARGEST_SMALL_N}, {name}", *ratios])
    return _markdown_table(["", *ops], rows)


def _grid(cells: Sequence[Cell]) -> str:
    sizes = sorted({cell.n for cell in cells})
    texts: dict[tuple[str, str], dict[int, str]] = {}
    for cell in cells:
        ratios = f"{_ratio(cell.speedup, _TIMES)}, {_over_floor(cell)}"
        by_size = texts.setdefault((cell.op, cell.dtype), {})
        by_size[cell.n] = f"{_rounded(cell.matstack_ns, 3)} ({ratios})"
    rows, last_op = [], None
    for (op, dtype), by_size in texts.items():
        rows.append([op if op != last_op else "", dtype, *(by_size.get(n, "") for n in sizes)])
        last_op = op
    return _markdown_table(["", "", *(f"n = {n}" for n in sizes)], rows)


def _markdown_table(header: list[str], rows: list[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(columns)} |" for columns in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def _terminal_row(op: str, dtype: str, n: str, figures: Iterable[str]) -> str:
    return f"{op:8} {dtype:10}{n:>5}" + "".join(f" {figure:>10}" for figure in figures)


def _over_floor(cell: Cell) -> str:
    return _rounded(cell.matstack_ns / cell.floor_ns, 2)


def _ratio(ratio: float | None, sign: str) -> str:
    if ratio is None:
        return "no peer"
    decimals = 2 if ratio < 1.5 else 1 if ratio < 100 else 0
    return f"{ratio:.{decimals}f}{sign}"


def _rounded(value: float, digits: int) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.12g}"
