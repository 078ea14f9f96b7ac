"""Check that the sources keep to the layers of docs/architecture.md."""

import argparse
import ast
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC, PUBLIC_TOOLKIT = "include/matstack/", "include/matstack/toolkit"
DEVICE, TILES = "include/matstack/device", "include/matstack/detail/"
BELOW_BACK_ENDS = {PUBLIC, TILES, "src/kernels/", "src/core/"}
# What each layer may include besides itself: other layers, or single headers of them.
MAY_INCLUDE = {
    PUBLIC: set(),
    PUBLIC_TOOLKIT: {PUBLIC},
    TILES: set(),
    DEVICE: {TILES},
    "src/kernels/": {TILES},
    "src/core/": {PUBLIC, TILES, "src/kernels/"},
    "src/vendor_route/": BELOW_BACK_ENDS,
    "src/fusion/": BELOW_BACK_ENDS,
    "src/cpu/": {*BELOW_BACK_ENDS, "src/vendor_route/", "src/fusion/"},
    "src/cuda/": {*BELOW_BACK_ENDS, "src/vendor_route/", "src/fusion/"},
    "src/frontend/": {
        *BELOW_BACK_ENDS,
        "src/fusion/",
        *("src/cpu/backend.h", "src/cpu/instruction_set.h", "src/cuda/backend.h"),
        *("src/cpu/members.h", "src/cuda/members.h", "src/cuda/shared/loader.h"),
    },
    "src/ops/": {*BELOW_BACK_ENDS, "src/fusion/", "src/frontend/"},
    "src/toolkit/": {*BELOW_BACK_ENDS, PUBLIC_TOOLKIT, "src/cpu/", "src/cuda/", "src/frontend/"},
    "python/src/": {
        *(PUBLIC, "src/core/", "src/fusion/", "src/frontend/", "src/ops/"),
        *("src/cpu/lapack_provider.h", "src/cuda/shared/loader.h"),
    },
    "examples/": {PUBLIC, PUBLIC_TOOLKIT, DEVICE},
}

# The parts of the Python package, by their names below matstack. FUNCTIONS stands for the files of
# public functions, which are all the others.
PACKAGE, FUNCTIONS = "__init__", "the public functions"
BASE = {
    *("_native", "_types", "_errors", "_specs", "_arguments", "_config", "_imports"),
    "_dynamo",
    *("_shutdown", "_signals", "_threadpoolctl", "_versions"),
}
TOOLS = {"__main__", "_bench", "_commands", "_machine"}
MAY_IMPORT = {
    **dict.fromkeys(BASE, BASE),
    "_adapters": BASE,
    "_derivatives": BASE,
    "_tracing": {*BASE, "_adapters", "_derivatives"},
    "_ragged": {*BASE, "_adapters", "_tracing"},
    "_dispatch": {*BASE, "_adapters", "_tracing", "_ragged"},
    "_fusion": {*BASE, "_adapters", "_derivatives", "_tracing", "_dispatch"},
    FUNCTIONS: {*BASE, "_dispatch", "_fusion"},
    "_accelerate": {*BASE, "_adapters", "_dispatch", FUNCTIONS},
    PACKAGE: {*BASE, "_accelerate", "_ragged", FUNCTIONS},
    **dict.fromkeys(TOOLS, frozenset({*BASE, *TOOLS, PACKAGE})),
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
STANDARD_HEADER = re.compile(r"[a-z_]+")
CUDA_HEADER = re.compile(r"cuda|cublas|cusolver|cusparse|cub/|thrust/|cooperative_groups")
ALLOCATES_OR_THROWS = re.compile(
    r"\b(throw|new|[cm]alloc|aligned_alloc)\b|\bstd::(vector|string|function|map|make_(unique|shared))\b"
)


def layer_of(path: str) -> str | None:
    return max((layer for layer in MAY_INCLUDE if path.startswith(layer)), key=len, default=None)


def resolve(root: Path, source: str, name: str) -> str | None:
    """The header's path in the repository, or None if it is another project's."""
    for folder in (Path(source).parent, "src", "include"):
        if (header := (root / folder / name).resolve()).is_file() and header.is_relative_to(root):
            return header.relative_to(root).as_posix()
    return None


def fault_in_include(root: Path, source: str, name: str) -> str | None:
    layer, header = layer_of(source), resolve(root, source, name)
    if header is None:
        if layer in (DEVICE, TILES):
            return f"this includes {name}, but must compile under NVRTC, which has no such header"
        if layer in (PUBLIC, PUBLIC_TOOLKIT) and not STANDARD_HEADER.fullmatch(name):
            return f"a public header includes {name}, which is not in the standard library"
        may_use_cuda = layer in ("src/cuda/", "src/toolkit/", "examples/") and "/cpu/" not in source
        if CUDA_HEADER.match(name) and not may_use_cuda:
            return f"{name} belongs in a CUDA back end"
        return None
    if {"cpu", "cuda"} <= {*Path(source).parts, *Path(header).parts}:
        return f"cpu/ and cuda/ never include each other, but this includes {header}"
    if not {layer_of(header), header} & {layer, *MAY_INCLUDE[layer]}:
        return f"{layer} may not include {header}"
    return None


def faults_in(root: Path, source: str) -> Iterator[str]:
    if layer_of(source) is None:
        yield f"{source}:1: this folder is in no layer"
        return
    for number, line in enumerate((root / source).read_text(encoding="utf-8").splitlines(), 1):
        if (include := INCLUDE.match(line)) and (
            fault := fault_in_include(root, source, include[1])
        ):
            yield f"{source}:{number}: {fault}"
        if source.startswith((TILES, "src/kernels/")) and ALLOCATES_OR_THROWS.search(
            line.split("//")[0]
        ):
            yield f"{source}:{number}: kernels neither allocate nor throw"


def module_file(package: Path, name: str) -> Path | None:
    path = package.parent.joinpath(*name.split("."))
    files = (path / "__init__.py", path.with_suffix(".py"), path.with_suffix(".pyi"))
    return next((file for file in files if file.is_file() and file.is_relative_to(package)), None)


def imports_in(package: Path, source: Path) -> Iterator[tuple[int, Path]]:
    """Give the line and the file of each import from the package, even within a function."""
    for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
        found = []
        if isinstance(node, ast.Import):
            found = [module_file(package, each.name) for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = source.relative_to(package.parent).parts[: -node.level]
            module = ".".join(filter(None, (*above, node.module)))
            found = [
                module_file(package, f"{module}.{each.name}") or module_file(package, module)
                for each in node.names
            ]
        yield from ((node.lineno, file) for file in dict.fromkeys(found) if file)


def part_of(package: Path, source: Path) -> str:
    top = source.relative_to(package).parts[0]
    name = Path(top).stem
    return name if name in MAY_IMPORT or name == top else FUNCTIONS


def faults_in_package(root: Path, modules: list[Path]) -> Iterator[str]:
    package, graph = root / "python/matstack", {}
    for source in modules:
        name, part = source.relative_to(root).as_posix(), part_of(package, source)
        if part not in MAY_IMPORT:
            yield f"{name}:1: this folder is in no layer"
            continue
        graph[name] = []
        for number, file in imports_in(package, source):
            imported = file.relative_to(root).as_posix()
            if part_of(package, file) in {part, *MAY_IMPORT[part]}:
                graph[name].append(imported)
            else:
                yield f"{name}:{number}: {part} may not import {imported}"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        yield f"{cycle[0]}:1: these import each other: {' -> '.join(cycle)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).parents[1])
    root = parser.parse_args().root.resolve()
    sources = sorted(
        path.relative_to(root).as_posix()
        for folder in ("include", "src", "python/src", "examples")
        for path in (root / folder).rglob("*")
        if path.suffix in (".h", ".cpp", ".cu", ".cuh")
    )
    modules = sorted(
        path for path in (root / "python/matstack").rglob("*") if path.suffix in (".py", ".pyi")
    )
    faults = [fault for source in sources for fault in faults_in(root, source)]
    if faults := [*faults, *faults_in_package(root, modules)]:
        sys.exit("\n".join(faults))
    print(f"{len(sources) + len(modules)} files keep to their layers")


if __name__ == "__main__":
    main()
