#!/usr/bin/env bash
# Fuzzes the file parsers with libFuzzer, under ASan and UBSan. Needs clang with its runtime, matio,
# pkg-config, SciPy, and a tree without CUDA that `make test` has built.
# Findings go to BUILD_FOLDER/fuzz.
#
# usage: tests/fuzz/run.sh [BUILD_FOLDER [SECONDS]]
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "${1:-$root/build}")
mkdir -p "$build/fuzz/corpus"
cd "$build/fuzz"

parsers=(encoding lines mat4 mat_outline mat_read mat_structure mat_values matrix_market_read npy
  stored)
sources=("$root/tests/fuzz/files.cpp")
for parser in "${parsers[@]}"; do sources+=("$root/src/toolkit/files/$parser.cpp"); done
"${CLANG:-clang++}" -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined \
  -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -I"$root/include" -I"$root/src" "${sources[@]}" \
  "$build/src/toolkit/libmatstack_toolkit.a" "$build/src/libmatstack.a" \
  $(pkg-config --cflags --libs matio) -o fuzzer

"${PYTHON:-python3}" "$root/tests/fuzz/write_seeds.py" corpus
./fuzzer corpus -max_total_time="${2:-60}" -max_len=2048 -timeout=5 -malloc_limit_mb=256
