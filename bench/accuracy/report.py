"""Findings as Markdown."""

from .errors import PLAIN_RESIDUAL
from .tally import BOUND, Findings, Tally

DTYPES = ("float32", "float64", "complex64", "complex128")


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


def by_operation(findings: Findings, operations: list[str]) -> str:
    """Each cell has matstack's worst error, and then LAPACK's at ordinary scales."""
    ours, lapack = findings.everything, findings.lapack_ordinary
    rows = [["Function", "Measure", "Matrices", *DTYPES]]
    measured = {cell[:2] for cell in ours.worst}
    for name, measure in sorted(measured, key=lambda row: (operations.index(row[0]), row[1])):
        cells = [(name, measure, dtype) for dtype in DTYPES]
        pairs = [[_number(tally.worst.get(cell)) for tally in (ours, lapack)] for cell in cells]
        shown = [" / ".join(pair) if any(pair) else "" for pair in pairs]
        rows.append([f"`{name}`", measure, f"{ours.matrices[name]:,}", *shown])
    return _table(rows)


def by_route(routes: dict[str, Findings], total: Findings) -> str:
    tallies = {name: findings.everything for name, findings in routes.items()} | {
        "all": total.everything,
        "SciPy's LAPACK, ordinary scales": total.lapack_ordinary,
        "SciPy's LAPACK, other scales": total.lapack_extreme,
    }
    rows = [
        [
            "Route",
            "Matrices",
            "Not answered",
            f"Over {BOUND}",
            "Worst",
            f"`eig`'s {PLAIN_RESIDUAL} over {BOUND}",
        ]
    ]
    for name, tally in tallies.items():
        bounded = [error for cell, error in tally.worst.items() if cell[1] != PLAIN_RESIDUAL]
        plain = f"{tally.plain_residual_over_bound['eig']:,} of {tally.matrices['eig']:,}"
        rows.append([name, *_totals(tally), _number(max(bounded, default=None)), plain])
    return _table(rows)
