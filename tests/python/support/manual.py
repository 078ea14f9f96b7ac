"""Makes a program of the code blocks of a page. CONTRIBUTING.md says how to write them.

usage: python -m support.manual PAGE.md PROGRAM.cpp
"""

import doctest
import re
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_FENCE = re.compile(
    r"(?P<comments>(?:^ *<!--(?:(?!-->).)*-->\n+)*)^ *```(?P<language>\S*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
_DIRECTIVE = re.compile(r"<!-- (needs|setup|not run):[ \n](.*?)\s*-->", re.DOTALL)
_INCLUDE = re.compile(r"^#include.*", re.MULTILINE)
_CPP_PRELUDE = """\
#include <matstack/matstack.h>
#undef NDEBUG
#include <cassert>
#include <cmath>
#include <iostream>
namespace ms = matstack;"""


class Block(NamedTuple):
    language: str
    line: int
    code: str
    setup: str
    needs: frozenset[str]


def read_blocks(page, *languages):
    text = page.read_text(encoding="utf-8")
    blocks = []
    for fence in _FENCE.finditer(text):
        directives = dict(_DIRECTIVE.findall(fence["comments"]))
        if fence["language"] in languages and "not run" not in directives:
            line = text.count("\n", 0, fence.start("code")) + 1
            code, setup = map(textwrap.dedent, (fence["code"], directives.get("setup", "")))
            needs = frozenset(directives.get("needs", "").split())
            blocks.append(Block(fence["language"], line, code, setup, needs))
    return blocks


def python_blocks(page):
    return read_blocks(page, "python", "pycon")


def run_python_blocks(page, absent):
    """Leaves out those that need something in `absent`."""
    names = {"__name__": "__main__"}
    exec("import numpy as np, matstack as ms", names)
    for block in python_blocks(page):
        if block.needs & absent:
            continue
        exec(block.setup, names)
        if block.language == "python":
            # The padding makes a traceback show the page's own lines.
            exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(
                block.code, names, page.name, str(page), block.line - 1
            )
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            if runner.run(session, out=sys.stderr.write, clear_globs=False).failed:
                sys.exit(1)
            names = session.globs


def cpp_program(page):
    """Each block is in a scope within the last one's, so it may use or hide earlier names."""
    includes, whole_programs, statements = [], [], []
    open_scopes = 0
    for block in read_blocks(page, "cpp"):
        code = f'{block.setup}\n#line {block.line} "{page}"\n{block.code}'
        includes += _INCLUDE.findall(code)
        code = _INCLUDE.sub("", code)
        if "int main()" in code:
            # Only the real main may end without a return.
            body = code.replace("int main()", "int run()").rstrip().removesuffix("}")
            whole_programs.append(f"namespace line_{block.line} {{\n{body}return 0;\n}}\n}}")
            code = f"assert(line_{block.line}::run() == 0);"
        if "cuda" in block.needs:
            statements.append(f"if (matstack::cuda_device_count() > 0) {{\n{code}\n}}")
        else:
            statements.append(f"{{\n{code}")
            open_scopes += 1
    main = ["int main() {", *statements, "}" * (open_scopes + 1), ""]
    return "\n".join([_CPP_PRELUDE, *includes, *whole_programs, *main])


if __name__ == "__main__":
    page, program = map(Path, sys.argv[1:])
    program.write_text(cpp_program(page), encoding="utf-8")
