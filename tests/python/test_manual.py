"""The Python code in README.md and docs/. ctest runs the C++."""

import importlib.util

import pytest

from support.manual import PAGES, python_blocks, run_python_blocks
from support.processes import run_python

pytestmark = pytest.mark.once


def needs_of(page):
    return {need for block in python_blocks(page) for need in block.needs}


CASES = [pytest.param(page, False, id=page.name) for page in PAGES if python_blocks(page)] + [
    pytest.param(page, True, id=f"{page.name}-cuda", marks=pytest.mark.cuda)
    for page in PAGES
    if "cuda" in needs_of(page)
]


@pytest.mark.parametrize(("page", "with_gpu"), CASES)
def test_the_code_runs(page, with_gpu, tmp_path):
    missing = {name for name in needs_of(page) - {"cuda"} if not importlib.util.find_spec(name)}
    absent = missing if with_gpu else missing | {"cuda"}
    run_python(
        f"os.chdir({str(tmp_path)!r}); run_python_blocks(Path({str(page)!r}), set({list(absent)}))",
        imports="import os\nfrom support.manual import Path, run_python_blocks\n",
    )
    if missing:
        pytest.skip(f"the other blocks ran, but some need {', '.join(sorted(missing))}")


def test_a_wrong_block_fails_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "<!-- setup: a = np.eye(2) -->\n```python\nb = 0 * a\n```\n"
        "<!-- needs: cuda -->\n```python\nb = a\n```\n"
        "```python\nms.inv(b)\n```\n"
    )
    with pytest.raises(ValueError, match="singular") as caught:
        run_python_blocks(page, {"cuda"})
    assert [entry.lineno + 1 for entry in caught.traceback if entry.path == page] == [10]


def test_a_wrong_transcript_fails(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```pycon\n>>> float(ms.det([[2.0]]))\n3.0\n```\n")
    with pytest.raises(SystemExit):
        run_python_blocks(page, set())
