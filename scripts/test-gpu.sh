#!/usr/bin/env bash
# Builds matstack with CUDA and runs the GPU tests. It downloads nothing if the machine has a LAPACK
# and GoogleTest, and PYTHON has PyTorch and the packages of requirements-dev.txt.
#
# usage: [PYTHON=...] [BUILD=...] [CMAKE_FLAGS=...] scripts/test-gpu.sh [stage...]
# stages: build cpp python demo memcheck racecheck (all of them by default)
# SANITIZED_PARTS may give the last two only some of: sweep panels squares fuse toolkit
#
# A failed stage does not stop those after it, unless it is the build. Each stage that passes goes
# into tests/gpu_passed.json, if the stage build made its programs from the source that is here.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

python=$(command -v "${PYTHON:-$(test -x .venv/bin/python && echo .venv/bin/python || echo python3)}")
[[ $python == /* ]] || python=$PWD/$python
build=$(realpath -m "${BUILD:-build/gpu}")
jobs=$(env -u OMP_NUM_THREADS nproc)
PATH=$(dirname "$python"):$PATH
export MATSTACK_REQUIRE_CUDA=1 PYTHONUNBUFFERED=1 PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH}

record() { "$python" scripts/gpu_record.py "$1" "$build" "${@:2}"; }

stage_build() {
  record begin || return
  # shellcheck disable=SC2086  # CMAKE_FLAGS holds several words.
  cmake -S . -B "$build" -G Ninja -DMATSTACK_CUDA=ON -DMATSTACK_BUILD_PYTHON=ON \
    -DMATSTACK_BUILD_TESTS=ON -DPython_EXECUTABLE="$python" ${CMAKE_FLAGS:-} &&
    cmake --build "$build" -j "$jobs" && record finish
}

stage_cpp() {
  local original
  original=$(sed -n 's/^# Build directory: //p' "$build/CTestTestfile.cmake")
  [[ $original -ef $build ]] ||
    { echo "CTest would run the programs in $original. Link that path to $build." >&2 && return 1; }
  ctest --test-dir "$build" -j "$jobs" --output-on-failure --no-tests=error
}

# Python would settle for an installed matstack, and the demo for the CPU.
check_package() {
  "$python" - "$build" <<'PYTHON'
import sys
import matstack

assert matstack.__file__.startswith(sys.argv[1] + "/"), f"{matstack.__file__} is not the build's"
assert matstack.show_config(mode="dicts")["cuda_devices"] > 0, "matstack finds no GPU"
PYTHON
}

# Each worker checks results on the CPU, where a full set of BLAS threads apiece would fight for cores.
stage_python() {
  check_package || return
  OMP_NUM_THREADS=1 "$python" -m pytest -q -m cuda -n "$((jobs < 14 ? jobs : 14))" \
    --dist worksteal --tb=short
}

stage_demo() { check_package && "$python" examples/demo.py; }

# Runs the C++ sweep, the fused chains and the toolkit's tests under a tool of compute-sanitizer.
# That is limited by the host, so each program is split over the cores. An odd count mixes the types.
sanitize() {
  local tool=$1 part shard log status=0 tests few=$(((jobs + 3) / 4))
  local -A process shards=([sweep]=$((jobs > 9 ? 9 : jobs | 1)) [panels]=$((few | 1))
    [squares]=1 [fuse]=$((few > 2 ? 2 : 1)) [toolkit]=$few)
  for part in ${SANITIZED_PARTS:-"${!shards[@]}"}; do
    tests=("$build/tests/cpp/matstack_tests" --gtest_filter="Sweep.*/cuda_*")
    local settings=()
    case $part in
      # Some panel kernels otherwise take only matrices that are too large for a sanitizer.
      panels)
        settings=(MATSTACK_CUDA_ONLY_PANELS=1 MATSTACK_SWEEP_SHAPES=35x35)
        tests[1]+="-*Eig*:*Svd*:*Polar*:*Rotation*:*Rank*:*Pinv*"
        ;;
      squares)
        settings=(MATSTACK_CUDA_ONLY_PANELS=1 MATSTACK_SWEEP_SHAPES="52x52 100x100")
        tests[1]=--gtest_filter="Sweep.Matmul/cuda_float32"
        ;;
      fuse) tests[1]=--gtest_filter="*Fuse.*Generated*cuda*" ;;
      # A sanitizer can make launches wait, which the test of streams forbids.
      toolkit)
        tests=("$build/tests/cpp/toolkit/toolkit_tests" --gtest_filter="*cuda*-Streams.*")
        # racecheck sees only shared memory, and only the reductions and scans use any.
        [[ $tool == racecheck ]] && tests[1]=--gtest_filter="*.EachKindOfTeam/cuda" shards[$part]=2
        ;;
    esac
    for ((shard = 0; shard < shards[$part]; ++shard)); do
      log=$build/$tool-$part-$shard.log
      # Only our own kernels are instrumented. The vendor libraries' failed probes are not errors.
      env "${settings[@]}" GTEST_TOTAL_SHARDS=${shards[$part]} GTEST_SHARD_INDEX=$shard \
        compute-sanitizer --tool "$@" --kernel-name kns=matstack --error-exitcode 1 \
        --print-limit 10 "${tests[@]}" > "$log" 2>&1 &
      process[$log]=$!
    done
  done
  for log in "${!process[@]}"; do
    wait "${process[$log]}" && grep -q 'PASSED  \] [1-9]' "$log" && continue
    status=1
    echo "$log:"
    tail -n 30 "$log"
  done
  return $status
}

stage_memcheck() { sanitize memcheck --padding 64 --report-api-errors no; }
# It pays for every access, so by default it gets one shape for each kind of kernel.
stage_racecheck() {
  MATSTACK_SWEEP_SHAPES=${MATSTACK_SWEEP_SHAPES-3x3 7x7 12x12 40x40 9x5 5x9 60x18} sanitize racecheck
}

(($# > 0)) || set -- build cpp python demo memcheck racecheck
for stage; do
  declare -F "stage_$stage" > /dev/null || { echo "no such stage: $stage" >&2 && exit 2; }
done

summary=""
for stage; do
  echo "== $stage"
  SECONDS=0
  note=""
  if [[ $stage == python && -n ${PYTEST_ADDOPTS:-} ]]; then
    note=", but is not recorded, since PYTEST_ADDOPTS may leave tests out"
  elif [[ $stage == *check && -n ${SANITIZED_PARTS:-} ]]; then
    note=", but is not recorded, since SANITIZED_PARTS leaves tests out"
  elif [[ $stage != build ]] && ! record check; then
    note=", but is not recorded, since its programs may be of other source"
  fi
  "stage_$stage" && verdict=passed || verdict=FAILED
  if [[ $stage != build && -z $note ]]; then
    record "${verdict,,}" "$stage" || note=", but could not be recorded"
  fi
  summary+="$stage $verdict in $SECONDS s$note"$'\n'
  [[ $stage$verdict == buildFAILED ]] && break
done
printf '\n%s' "$summary"
[[ $summary != *FAILED* ]]
