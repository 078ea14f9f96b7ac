"""Write with_status.pyi, which shows type checkers the functions that with_status makes on import.

The build runs this. It reads the sources, because the native module may not load where it is built.
"""

import ast
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent / "matstack"
HEAD = """# Written by the build. Do not edit.
from collections.abc import Callable
from typing import Any

from matstack._types import Array
"""


def parse(module: str) -> list[ast.stmt]:
    return ast.parse((PACKAGE / f"{module}.py").read_text(encoding="utf-8")).body


def declare(function: ast.FunctionDef) -> str:
    """Drop `check`, and add a status to the result."""
    parameters = function.args
    position = [each.arg for each in parameters.kwonlyargs].index("check")
    del parameters.kwonlyargs[position], parameters.kw_defaults[position]
    result = ast.unparse(function.returns)
    return f"def {function.name}({ast.unparse(parameters)}) -> tuple[{result}, Array]: ...\n"


def main() -> None:
    imports, functions = [], []
    for module in sorted(path.stem for path in PACKAGE.glob("_*.py")):
        body = parse(module)
        checked = [
            node
            for node in body
            if isinstance(node, ast.FunctionDef)
            and any(each.arg == "check" for each in node.args.kwonlyargs)
            and node.args.posonlyargs
        ]
        functions += map(declare, checked)
        results = {ast.unparse(function.returns) for function in checked}
        imports += (
            f"from matstack.{module} import {node.name}\n"
            for node in body
            if isinstance(node, ast.ClassDef) and node.name in results
        )
    Path(sys.argv[1]).write_text("".join([HEAD, *imports, "\n", *functions]), encoding="utf-8")


if __name__ == "__main__":
    main()
