#!/usr/bin/env bash
# Holds a tree that `make test` has built to the API of each release, as tests/released records it.
# A new name or a new option with a default passes.
#
# At a release, copy the API tests' pins to a new folder there, and add its files to SHA256SUMS.
#
# usage: scripts/check-released-api.sh [BUILD_FOLDER]
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "${1:-$root/build}")
work=$build/released-api
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
cmake=$(cached CMAKE_COMMAND)

cd "$root"
PYTHONPATH=$build/python "$(cached Python_EXECUTABLE)" -m pytest -q tests/python/test_released_api.py

rm -rf "$work/prefix"
"$cmake" --install "$build" --prefix "$work/prefix" > /dev/null
"$cmake" -S tests/released -B "$work/build" -G "$(cached CMAKE_GENERATOR)" --log-level=WARNING \
  -DCMAKE_MAKE_PROGRAM="$(cached CMAKE_MAKE_PROGRAM)" -DCMAKE_PREFIX_PATH="$work/prefix" \
  -DCMAKE_CXX_COMPILER="$(cached CMAKE_CXX_COMPILER)"
"$cmake" --build "$work/build" --clean-first
"$(cached CMAKE_CTEST_COMMAND)" --test-dir "$work/build" --output-on-failure --no-tests=error
