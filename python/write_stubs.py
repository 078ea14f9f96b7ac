"""Write __init__.pyi and with_status.pyi, which tell type checkers what a call gives back.

The sources say only `Array`. A stub has overloads instead, by which a library's array keeps its
class, anything that NumPy converts gives an ndarray, and the rest is refused.

The build runs this. It reads the sources, because the native module may not load where it is built.
"""

import ast
import copy
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parent / "matstack"
HEAD = """# Written by the build. Do not edit.
# mypy: disable-error-code="overload-overlap"
from collections.abc import Callable
from typing import Any, Generic, Literal, NamedTuple, TypeVar, overload, type_check_only

from numpy.typing import NDArray

from matstack._ragged.batch import Ragged
from matstack._types import Array, ArrayLike, KeptArray, PlainArray
"""


def parse(module: str) -> list[ast.stmt]:
    path = PACKAGE / module.replace(".", "/")
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return ast.parse(path.read_text(encoding="utf-8")).body


def with_type(annotation: ast.expr | None, array: str) -> ast.expr:
    """Put this type in place of `Array`, and into the named tuples."""
    text = re.sub(r"\bArray\b", array, ast.unparse(annotation or ast.Name("Any")))
    return ast.parse(re.sub(r"\b\w+Result\b", rf"\g<0>[{array}]", text), mode="eval").body


def operands_of(function: ast.FunctionDef) -> list[ast.arg]:
    annotated = (each for each in function.args.posonlyargs if each.annotation)
    return [each for each in annotated if ast.unparse(each.annotation) == "Array"]


def overload_for(function: ast.FunctionDef, types: list[str], result: str) -> str:
    variant = copy.deepcopy(function)
    parameters = variant.args
    optional = parameters.posonlyargs[len(parameters.posonlyargs) - len(parameters.defaults) :]
    for operand, kind in zip(operands_of(variant), types, strict=True):
        if operand in optional and kind == "KeptArray":
            del parameters.defaults[: optional.index(operand) + 1]
        is_optional = operand in optional and kind != "KeptArray"
        operand.annotation = ast.Name(f"{kind} | None" if is_optional else kind)
    for option in parameters.kwonlyargs:
        kind = f"{result} | None" if option.arg == "out" else "ArrayLike"
        option.annotation = with_type(option.annotation, kind)
    variant.returns = with_type(variant.returns, result)
    variant.decorator_list = [ast.Name("overload")]
    return ast.unparse(variant)


def declare(function: ast.FunctionDef) -> Iterator[str]:
    count = len(operands_of(function))
    if count == 0:
        yield ast.unparse(function)
        return
    yield overload_for(function, ["PlainArray"] * count, "NDArray[Any]")
    # The first operand that has a library of its own decides.
    for place in reversed(range(count)):
        types = ["PlainArray"] * place + ["KeptArray"] + ["ArrayLike"] * (count - place - 1)
        yield overload_for(function, types, "KeptArray")
    yield overload_for(function, ["ArrayLike"] * count, "NDArray[Any]")
    # Some of its results are plain arrays.
    yield overload_for(function, ["ArrayLike | Ragged"] * count, "Any")


def signatures_of(name: str, body: list[ast.stmt]) -> list[ast.FunctionDef]:
    """Give a function's overloads if it has any, each with its docstring for a body."""
    found = [each for each in body if isinstance(each, ast.FunctionDef) and each.name == name]
    for function in found:
        function.body = found[-1].body[:1]
    return found[:-1] or found


def with_status(function: ast.FunctionDef) -> ast.FunctionDef:
    """Drop `check`, and add a status to the result."""
    function = copy.deepcopy(function)
    parameters = function.args
    position = [each.arg for each in parameters.kwonlyargs].index("check")
    del parameters.kwonlyargs[position], parameters.kw_defaults[position]
    function.returns = ast.Name(f"tuple[{ast.unparse(function.returns)}, Array]")
    function.body = [ast.Expr(ast.Constant(...))]
    return function


def generic(result: ast.ClassDef) -> str:
    fields = (each for each in result.body if isinstance(each, ast.AnnAssign))
    lines = "".join(f"\n    {ast.unparse(each.target)}: _Array" for each in fields)
    return f"@type_check_only\nclass {result.name}(NamedTuple, Generic[_Array]):{lines}"


def main() -> None:
    package, checked, results = ['_Array = TypeVar("_Array")'], [], {}
    for statement in parse("__init__"):
        if isinstance(statement, (ast.Assign, ast.AnnAssign)):
            package.append(ast.unparse(statement).removesuffix(" = _native.version"))
        if not isinstance(statement, ast.ImportFrom):
            continue
        module = statement.module.removeprefix("matstack").removeprefix(".")
        body = parse(module) if module else []
        for name in (each.name for each in statement.names if not each.name.startswith("_")):
            signatures = signatures_of(name, body)
            if signatures and operands_of(signatures[0]):
                package += (line for each in signatures for line in declare(each))
            else:
                package.append(f"from {statement.module} import {name} as {name}")
            for function in signatures:
                if any(each.arg == "check" for each in function.args.kwonlyargs):
                    checked += declare(with_status(function))
        classes = (each for each in body if isinstance(each, ast.ClassDef))
        results |= {each.name: generic(each) for each in classes if each.name.endswith("Result")}

    stubs = {
        "__init__": [*package, *results.values()],
        "with_status": [f"from matstack import {', '.join(results)}", *checked],
    }
    for name, parts in stubs.items():
        text = "\n".join([HEAD, *parts, ""])
        Path(sys.argv[1], f"{name}.pyi").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
