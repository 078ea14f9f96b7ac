#!/usr/bin/env bash
# Builds matstack with CUDA and runs the GPU tests. It downloads nothing if the machine has a LAPACK
# and GoogleTest, and PYTHON has PyTorch and the packages of requirements-dev.txt.
#
# usage: [PYTHON=...] [BUILD=...] [CMAKE_FLAGS=...] scripts/test-gpu.sh [stage...]
# stages: build cpp python demo memcheck racecheck (all of them by default)
#
# A failed stage does not stop those after it, unless it is the build.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

python=$(command -v "${PYTHON:-$(test -x .venv/bin/python && echo .venv/bin/python || echo python3)}")
[[ $python == /* ]] || python=$PWD/$python
build=$(realpath -m "${BUILD:-build/gpu}")
jobs=$(nproc)
PATH=$(dirname "$python"):$PATH
export MATSTACK_REQUIRE_CUDA=1 PYTHONUNBUFFERED=1 PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH}

stage_build() {
  # shellcheck disable=SC2086  # CMAKE_FLAGS holds several words.
  cmake -S . -B "$build" -G Ninja -DMATSTACK_CUDA=ON -DMATSTACK_BUILD_PYTHON=ON \
    -DMATSTACK_BUILD_TESTS=ON -DPython_EXECUTABLE="$python" ${CMAKE_FLAGS:-} &&
    cmake --build "$build" -j "$jobs"
}

stage_cpp() { ctest --test-dir "$build" -j "$jobs" --output-on-failure --no-tests=error; }

# Each worker checks results on the CPU, where a full set of BLAS threads apiece would fight for cores.
stage_python() {
  OMP_NUM_THREADS=1 "$python" -m pytest -q -m cuda -n "$((jobs < 14 ? jobs : 14))" \
    --dist worksteal --tb=short
}

stage_demo() { "$python" examples/demo.py; }

# Runs the C++ sweep's four element types and the toolkit's tests side by side, under a tool of
# compute-sanitizer.
sanitize() {
  local tool=$1 part status=0 tests
  local -A process
  for part in float32 float64 complex64 complex128 toolkit; do
    tests=("$build/tests/cpp/matstack_tests" --gtest_filter="Sweep.*/cuda_$part")
    # A sanitizer can make launches wait, which the test of streams forbids.
    [[ $part == toolkit ]] &&
      tests=("$build/tests/cpp/toolkit/toolkit_tests" --gtest_filter="*cuda*-Streams.*")
    # Only our own kernels are instrumented. The vendor libraries' failed probes are not errors.
    compute-sanitizer --tool "$@" --kernel-name kns=matstack --error-exitcode 1 --print-limit 10 \
      "${tests[@]}" --gtest_brief=1 > "$build/$tool-$part.log" 2>&1 &
    process[$part]=$!
  done
  for part in "${!process[@]}"; do
    wait "${process[$part]}" && grep -q 'PASSED  \] [1-9]' "$build/$tool-$part.log" || status=1
    echo "$build/$tool-$part.log:"
    tail -n 30 "$build/$tool-$part.log"
  done
  return $status
}

stage_memcheck() { sanitize memcheck --padding 64 --report-api-errors no; }
stage_racecheck() { sanitize racecheck; }

(($# > 0)) || set -- build cpp python demo memcheck racecheck
for stage; do
  declare -F "stage_$stage" > /dev/null || { echo "no such stage: $stage" >&2 && exit 2; }
done

summary=""
for stage; do
  echo "== $stage"
  SECONDS=0
  "stage_$stage" && verdict=passed || verdict=FAILED
  summary+="$stage $verdict in $SECONDS s"$'\n'
  [[ $stage$verdict == buildFAILED ]] && break
done
printf '\n%s' "$summary"
[[ $summary != *FAILED* ]]
