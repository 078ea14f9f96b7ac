"""Prints the cells that `measure` saved as a table: the faster specialist's time over ours."""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path

SMALL = 32


def read_ratios(path: Path) -> dict[str, dict[int, list[float | None]]]:
    """By function and size, for each type. None stands where cuSolverDx has no kernel."""
    ratios: dict[str, dict[int, list[float | None]]] = defaultdict(lambda: defaultdict(list))
    for cell in map(json.loads, path.read_text().splitlines()):
        ns = cell["ns"]
        best = ns["cusolverdx"] and min(ns["cusolverdx"], ns["magma"] or ns["cusolverdx"])
        ratios[cell["op"]][cell["n"]].append(best and best / ns["matstack"])
    return ratios


def shown(ratio: float | None) -> str:
    if ratio is None:
        return "none"
    return f"**{ratio:.2f}**" if ratio < 1 else f"{ratio:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", type=Path)
    ratios = read_ratios(parser.parse_args().cells)
    sizes = sorted({n for by_size in ratios.values() for n in by_size})
    print("|", "", *(f"| n = {n}" for n in sizes), f"| Mean to {SMALL} | Mean above |")
    print("|---" * (len(sizes) + 3) + "|")
    for op, by_size in ratios.items():
        cells = [" / ".join(map(shown, by_size[n])) for n in sizes]
        for is_large in (False, True):
            found = [x for n in sizes if (n > SMALL) == is_large for x in by_size[n] if x]
            cells.append(shown(statistics.geometric_mean(found) if found else None))
        print("|", " | ".join([op, *cells]), "|")


if __name__ == "__main__":
    main()
