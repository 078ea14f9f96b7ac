#!/usr/bin/env bash
# Runs the formatters' checks and the linters, on a tree that `make test` has built. It needs
# clang-tidy 22 and actionlint.
#
# usage: scripts/lint.sh [BUILD_FOLDER]
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}

git ls-files -z '*.h' '*.c' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
actionlint
ruff format --check
ruff check
mypy
python scripts/check_layers.py
scripts/check-isa-symbols.sh "$build"

cmake -S tests/cpp/teams -B "$build/teams" -G Ninja > /dev/null

# clang-tidy parses a file once for each way it is built, so it gets one command for each file.
mkdir -p "$build/tidy"
python - "$build" <<'PYTHON' | xargs -n 1 -P "$(nproc)" clang-tidy --quiet -p "$build/tidy"
import json, pathlib, re, sys

build = pathlib.Path(sys.argv[1])
folders = tuple(f"{pathlib.Path.cwd()}/{name}/" for name in ("src", "python", "examples", "tests"))
folders += (f"{build.resolve()}/src/",)  # CMake writes the sources that instantiate most kernels.
commands = {}
lists = [(project / "compile_commands.json").read_text() for project in (build, build / "teams")]
for entry in (entry for text in lists for entry in json.loads(text)):
    if entry["file"].startswith(folders) and entry["file"].endswith(".cpp"):
        # These flags, and the precompiled header, are GCC's own.
        entry["command"] = re.sub(r" -include \S+cmake_pch.hxx", "", entry["command"])
        entry["command"] = re.sub(r" -(mtls-dialect|mmove-max|mstore-max|fvect-cost-model)=\S+", "", entry["command"])
        commands[entry["file"]] = entry
(build / "tidy/compile_commands.json").write_text(json.dumps(list(commands.values())))
print(*commands, sep="\n")
PYTHON
