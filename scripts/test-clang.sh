#!/usr/bin/env bash
# Builds the C++ library, its examples and its tests with conda-forge's Clang and libc++, for one
# instruction set, and runs the tests. It needs micromamba, CMake, Ninja and a LAPACK.
#
# usage: [BUILD=build/clang] [INSTRUCTION_SET=avx2] [CMAKE_FLAGS=...] scripts/test-clang.sh
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(realpath -m "${BUILD:-build/clang}") jobs=${JOBS:-$(nproc)}
tools=$work/tools

[[ -d $tools ]] ||
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge clangxx=22 libcxx-devel=22

# The tests that build projects of their own read these too. The LAPACK needs the system's glibc.
export CC=$tools/bin/clang CXX=$tools/bin/clang++ CFLAGS="--no-default-config --sysroot=/"
export CXXFLAGS="$CFLAGS -stdlib=libc++" LDFLAGS="-L$tools/lib -Wl,-rpath,$tools/lib"

# The system's GoogleTest was built with libstdc++.
# shellcheck disable=SC2086  # CMAKE_FLAGS holds several words.
MATSTACK_CUDA=OFF cmake -S . -B "$work/tree" -G Ninja -DMATSTACK_BUILD_TESTS=ON \
  -DMATSTACK_INSTRUCTION_SETS="${INSTRUCTION_SET:-avx2}" -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON \
  ${CMAKE_FLAGS:-}
cmake --build "$work/tree" -j "$jobs" -- -k 0
libraries=$(ldd "$work/tree/tests/cpp/matstack_tests")
[[ $libraries == *libc++.so* && $libraries != *libstdc++* ]] ||
  { echo "The tests do not use libc++ alone: $libraries" >&2 && exit 1; }
ctest --test-dir "$work/tree" -j "$jobs" --output-on-failure --no-tests=error
