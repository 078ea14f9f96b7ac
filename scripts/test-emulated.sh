#!/usr/bin/env bash
# Runs the C++ tests under qemu: the baseline kernels on a processor without AVX, where one stray
# instruction is fatal, and the NEON kernels. The test of a whole x86-64 build also checks that it
# picks the right kernels.
#
# Needs a Debian-like x86-64 system with qemu-user, g++-aarch64-linux-gnu, libgtest-dev and
# liblapack-dev. The Arm libraries are downloaded into the build folder.
#
# usage: scripts/test-emulated.sh [x86] [arm]
set -euo pipefail
cd "$(dirname "$0")/.."
work=${BUILD:-$PWD/build/emulated}

build_tests() {
  local folder=$1
  shift
  cmake -S . -B "$folder" -G Ninja -DMATSTACK_CUDA=OFF -DMATSTACK_BUILD_TESTS=ON "$@"
  cmake --build "$folder" -j "${JOBS:-$(nproc)}" --target matstack_tests
}

run_tests() {
  for route in lanes single lapack; do
    echo "== $* with route $route"
    MATSTACK_CPU_ROUTE=$route "$@" --gtest_brief=1 '--gtest_filter=-*cuda*'
  done
}

x86() {
  build_tests "$work/x86"
  # OpenBLAS must choose its kernels for the emulated processor too.
  run_tests qemu-x86_64 -cpu core2duo -U OPENBLAS_CORETYPE "$work/x86/tests/cpp/matstack_tests"
}

# With a state of its own, apt needs no root and leaves the system's architectures alone.
download_arm_packages() {
  local root=$1
  shift
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State=$root/apt" -o "Dir::State::status=$root/apt/status" -o "Dir::Cache=$root/apt")
  mkdir -p "$root/apt/lists/partial"
  touch "$root/apt/status"
  "${apt[@]}" update
  (cd "$root/apt" && "${apt[@]}" download "$@")
  for package in "$root"/apt/*.deb; do dpkg -x "$package" "$root"; done
}

arm() {
  local root=$work/arm-libraries
  local libraries=$root/usr/lib/aarch64-linux-gnu
  [[ -d $libraries ]] || download_arm_packages "$root" libgtest-dev libblas3 liblapack3 libgfortran5
  build_tests "$work/arm" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DGTest_DIR="$libraries/cmake/GTest" \
    -DBLAS_LIBRARIES="$libraries/blas/libblas.so.3" \
    -DLAPACK_LIBRARIES="$libraries/lapack/liblapack.so.3;$libraries/blas/libblas.so.3" \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$libraries"
  run_tests qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries" \
    "$work/arm/tests/cpp/matstack_tests"
}

(($# > 0)) || set -- x86 arm
for target in "$@"; do
  case $target in
    x86 | arm) "$target" ;;
    *) echo "unknown target $target: expected x86 or arm" >&2 && exit 2 ;;
  esac
done
