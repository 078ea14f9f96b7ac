#!/usr/bin/env bash
# Runs the shared kernels on teams of host threads under ThreadSanitizer, and then shows that it
# reports a sync() that is left out. With a filter, it runs only the tests that match.
#
# usage: [BUILD=...] [JOBS=...] scripts/test-teams.sh [GOOGLETEST_FILTER]
set -euo pipefail
cd "$(dirname "$0")/.."
build=${BUILD:-build/teams}
jobs=${JOBS:-$(nproc)}
export TSAN_OPTIONS=halt_on_error=1

cmake -S tests/cpp/teams -B "$build" -G Ninja --log-level=WARNING
cmake --build "$build" -j "$jobs"
"$build/team_tests" --gtest_brief=1 --gtest_filter="${1:-*}"
(($# == 0)) || exit 0

for kernel in $(grep -ohP '^(class|struct) \K\w+Kernel\b' src/kernels/{,*/}*.h); do
  nm --demangle "$build/team_tests" | grep -E "::$kernel<.*::run<" > /dev/null ||
    { echo "No test in tests/cpp/teams runs $kernel." >&2 && exit 1; }
done

# Takes a header, which of its syncs to leave out, and the tests that need that one.
expect_race_without() {
  local place report
  place=${1##*/}:$(grep -n 'team\.sync();' "$1" | sed -n "$2s/:.*//p")
  report=$(MATSTACK_DROP_SYNC=$place "$build/team_tests" --gtest_filter="$3" 2>&1) || true
  echo "Without the sync at $place:"
  grep 'SUMMARY: ThreadSanitizer: data race' <<< "$report" | cut -c 1-150 ||
    { echo "ThreadSanitizer reported no race." >&2 && exit 1; }
}

# The first in this header is a concept's.
expect_race_without include/matstack/detail/team.h 2 '*.Cholesky/*'
expect_race_without include/matstack/detail/team.h 3 '*.Cholesky/*'
expect_race_without include/matstack/detail/substitution.h 1 '*.TriangularSolve/*'
expect_race_without include/matstack/detail/rotation.h 1 '*.Eigh/*'
expect_race_without include/matstack/detail/svd.h 1 '*.Svd/*'
