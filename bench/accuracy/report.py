"""Findings as Markdown."""

from collections import Counter

from .plan import DTYPES
from .tally import BOUND, Case, Findings, Tally


def _number(error: float | None) -> str:
    if error is None:
        return ""
    return f"{error:.1f}" if error < 1000 else f"{error:.0e}"


def _table(rows: list[list[str]]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def _totals(tally: Tally) -> list[str]:
    counts = (tally.matrices, tally.unanswered, tally.over_bound)
    return [f"{count.total():,}" for count in counts]


def _of(counts: Counter[Case], operation: str) -> int:
    return sum(count for case, count in counts.items() if case[0] == operation)


def by_operation(findings: Findings, operations: list[str]) -> str:
    """Each cell has matstack's worst error, and then LAPACK's, at ordinary scales if it met any."""
    ours = findings.everything
    lapack = findings.lapack_extreme.worst | findings.lapack_ordinary.worst
    rows = [["Function", "Measure", "Matrices", *DTYPES]]
    measured = {cell[:2] for cell in ours.worst}
    for name, measure in sorted(measured, key=lambda row: (operations.index(row[0]), row[1])):
        cells = [(name, measure, dtype) for dtype in DTYPES]
        pairs = [[_number(worst.get(cell)) for worst in (ours.worst, lapack)] for cell in cells]
        shown = [" / ".join(pair) if any(pair) else "" for pair in pairs]
        rows.append([f"`{name}`", measure, f"{_of(ours.matrices, name):,}", *shown])
    return _table(rows)


def by_route(routes: dict[str, Findings], total: Findings) -> str:
    tallies = {name: findings.everything for name, findings in routes.items()} | {
        "all": total.everything,
        "of which alone": total.alone,
        "SciPy's LAPACK, ordinary scales": total.lapack_ordinary,
        "SciPy's LAPACK, other scales": total.lapack_extreme,
    }
    rows = [["Route", "Matrices", "Not answered", f"Over {BOUND}", "Worst"]]
    for name, tally in tallies.items():
        rows.append([name, *_totals(tally), _number(max(tally.worst.values(), default=None))])
    return _table(rows)


def by_kind(findings: Findings) -> str:
    """How many are over the bound, for each kind on which matstack had any."""
    ours = findings.everything
    tallies = (findings.stacked, findings.alone, findings.lapack)
    rows = [["Function", "Kind", "In a stack", "Alone", "SciPy's LAPACK", "Excused"]]
    for case in sorted(ours.over_bound + ours.excused):
        shares = [f"{tally.over_bound[case]:,} of {tally.matrices[case]:,}" for tally in tallies]
        rows.append([f"`{case[0]}`", case[1], *shares, f"{ours.excused[case]:,}"])
    return _table(rows)
