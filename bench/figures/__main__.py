"""Write every table and plot of the manual from the raw results.

A page asks for them with `<!-- figures: NAME... -->` and `<!-- end -->`. A name is a function of
tables.py, or of plots.py with `.png`.
"""

import argparse
import hashlib
import re
import sys
from pathlib import Path

from . import plots, tables
from .results import Results

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(<!-- figures: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


class Manual:
    """Lists the files that disagree with the results, and mends them unless it only checks."""

    def __init__(self, docs: Path, results: Path, check: bool) -> None:
        self.docs, self.results, self.check = docs, results, check
        self.stale: list[Path] = []

    def update(self) -> None:
        self.plot("speed.png", Results(self.results))
        for page in sorted(self.docs.glob("*.md")):
            before = page.read_text(encoding="utf-8")
            if (after := BLOCK.sub(self.block, before)) != before:
                self.stale.append(page)
                if not self.check:
                    page.write_text(after, encoding="utf-8")

    def block(self, match: re.Match[str]) -> str:
        results = Results(self.results)
        parts = [
            self.plot(name, results) if name.endswith(".png") else getattr(tables, name)(results)
            for name in match[2].split()
        ]
        return "\n\n".join([match[1].rstrip(), *parts, results.sources(), match[3]])

    def plot(self, name: str, results: Results) -> str:
        """Pixels vary with Matplotlib's version, so a file names its results by their digest."""
        path, own = self.docs / name, Results(self.results)
        draw = getattr(plots, path.stem)
        figure = draw(own)
        results.used |= own.used
        digest = hashlib.sha256("".join(own.used.values()).encode()).hexdigest()
        if not (path.exists() and digest.encode() in path.read_bytes()):
            self.stale.append(path)
        if not self.check:
            figure.savefig(path, dpi=130, metadata={"Source": digest})
        return f"![{draw.__doc__}]({name})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.figures", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if stale")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    parser.add_argument("--results", type=Path, default=ROOT / "bench/results")
    arguments = parser.parse_args()
    manual = Manual(arguments.docs, arguments.results, arguments.check)
    manual.update()
    if arguments.check and manual.stale:
        names = ", ".join(path.name for path in manual.stale)
        sys.exit(f"{names} and the results disagree: run {parser.prog}")


if __name__ == "__main__":
    main()
