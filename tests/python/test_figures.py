"""The manual's tables and plots agree with bench/results."""

import importlib
import shutil

import pytest

from support.manual import ROOT

pytestmark = pytest.mark.once

STACKS = """\
- Command: `a command`
- Hardware: a chip

| Function | Type | n | Floor, ns | matstack, ns | A, ns | B, ns |
|---|---|---|---|---|---|---|
| qr | float32 | 3 | 1 | 10 | 1234 | 1.6e+04 |
| qr | float32 | 32 | 1 | {} |  | 50 |
"""


@pytest.fixture
def figures(monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("bench.figures.__main__")


def stale(figures, docs, results, check=True):
    manual = figures.Manual(docs, results, check)
    manual.update()
    return [path.name for path in manual.stale]


def test_the_manual_agrees_with_the_results(figures):
    found = stale(figures, ROOT / "docs", ROOT / "bench/results")
    assert not found, "run python -m bench.figures"


def test_a_new_result_reaches_the_page_and_the_plot(figures, tmp_path):
    results, page = tmp_path / "results", tmp_path / "page.md"
    (results / "cpu").mkdir(parents=True)
    (results / "cpu/stacks-earlier.md").write_text(STACKS.format(1))
    shutil.copytree(results / "cpu", results / "cuda")
    page.write_text("Before\n<!-- figures: stacks -->\n<!-- end -->\nAfter\n")
    stale(figures, tmp_path, results, check=False)
    assert not stale(figures, tmp_path, results)

    (results / "cpu/stacks.md").write_text(STACKS.format(100))
    assert stale(figures, tmp_path, results) == ["speed.png", "page.md"]
    stale(figures, tmp_path, results, check=False)
    lines = page.read_text(encoding="utf-8").splitlines()
    assert (lines[0], lines[-1]) == ("Before", "After")
    assert "| CPU, n ≤ 32 |  |  |  |  | 7.9 (**0.50**) |  |  |" in lines
    assert "| GPU, n ≤ 32 |  |  |  |  | 79 (50) |  |  |" in lines
    assert "- `cpu/stacks.md`: `a command` on a chip" in lines
