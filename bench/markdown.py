"""The tables that the benchmarks print, which are also the form in which results are kept."""

import itertools
from collections.abc import Iterable, Sequence

# A measured row, by the titles of its columns.
Row = dict[str, str]


def row(cells: Iterable[object]) -> str:
    texts = ("" if x is None else f"{x:.4g}" if isinstance(x, float) else str(x) for x in cells)
    return f"| {' | '.join(texts)} |"


def table(titles: Sequence[str], rows: Iterable[Iterable[object]] = ()) -> str:
    return "\n".join([row(titles), "|---" * len(titles) + "|", *map(row, rows)])


def print_header(*titles: str) -> None:
    print(table(titles))


def print_row(*cells: object) -> None:
    print(row(cells), flush=True)


def read_tables(text: str) -> list[list[Row]]:
    tables = []
    for is_table, lines in itertools.groupby(text.splitlines(), lambda line: line.startswith("|")):
        if is_table:
            titles, _, *rows = (
                [x.replace("`", "").strip() for x in line.split("|")[1:-1]] for line in lines
            )
            tables.append([dict(zip(titles, cells, strict=True)) for cells in rows])
    return tables
