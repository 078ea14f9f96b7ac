"""Put saved benchmarks into docs/performance.md, and draw docs/speed.png from its tables."""

import argparse
import itertools
import re
from pathlib import Path

from matstack._bench import plot, results, tables
from matstack._bench.problems import DTYPES, OPS, SIZES


def section_of(page: str, device: str) -> str:
    return page.split(f"<!-- begin {device} -->\n")[1].split(f"<!-- end {device} -->")[0]


def panel_of(section: str) -> tuple[str, list[plot.Point]]:
    """Read back what `tables.markdown` writes, so that the plot cannot disagree with the page."""
    points, op = [], ""
    for label, cells in re.findall(rf"^\| (\w*) \| (?:{'|'.join(DTYPES)}) (.*)", section, re.M):
        op = label or op
        speedups = re.findall(r"\(([\d.]+)", cells)
        points += [plot.Point(op, n, float(x)) for n, x in zip(SIZES, speedups, strict=True)]
    return section.split("**")[1], points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", nargs="*", type=Path, help="from python -m matstack bench --full")
    parser.add_argument("--docs", type=Path, default=Path(__file__).resolve().parents[1] / "docs")
    arguments = parser.parse_args()

    path = arguments.docs / "performance.md"
    page = path.read_text(encoding="utf-8")
    for run in itertools.chain.from_iterable(map(results.load, arguments.json)):
        if [(c.op, c.dtype, c.n) for c in run.cells] != list(itertools.product(OPS, DTYPES, SIZES)):
            parser.error(f"the {run.device} run is not a finished run of bench --full")
        page = page.replace(section_of(page, run.device), tables.markdown(run))
    panels = [panel_of(section_of(page, device)) for device in ("cpu", "cuda")]
    plot.draw(panels, arguments.docs / "speed.png")
    path.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
