#!/usr/bin/env bash
# Checks that the oldest supported CUDA toolkit can build matstack, in far less time than a build.
# It configures the project, compiles the host's CUDA code, and takes a few kernels as far as PTX.
# It needs micromamba, CMake, Ninja and GCC 13 or older.
#
# usage: scripts/check-oldest-cuda.sh ENV_FOLDER
#
# The toolkit is installed in that folder unless it is there already.
set -euo pipefail
toolkit=$(realpath -m "${1:?usage: $0 ENV_FOLDER}")
cd "$(dirname "$0")/.."
version=$(sed -n 's/^set(matstack_oldest_cuda \(.*\))$/\1/p' cmake/FindGpu.cmake)

if [[ ! -x $toolkit/bin/nvcc ]]; then
  micromamba create --yes --quiet --prefix "$toolkit" --channel conda-forge \
    "cuda-version=$version" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static libcublas-dev \
    libcusolver-dev libcusparse-dev
fi
"$toolkit/bin/nvcc" --version | grep "release $version,"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Flags that are meant for a newer nvcc would stop this one.
unset NVCC_APPEND_FLAGS NVCC_PREPEND_FLAGS
MATSTACK_CUDA=ON cmake -S . -B "$work" -G Ninja -DCMAKE_CUDA_COMPILER="$toolkit/bin/nvcc" \
  -DCMAKE_CUDA_ARCHITECTURES=70-virtual -DMATSTACK_BUILD_LIBRARY=OFF -DCMAKE_BUILD_TYPE=None

# Kernels for warps, for blocks, and the passes of the large matrices. Only the wheels, which need
# CUDA 13, compile shared/.
kernels=(src/cuda/triangular.cu src/cuda/blocked/matmul.cu src/cuda/cusolver/run.cu)
objects=()
for source in $(git ls-files 'src/cuda/*.cpp' ':!src/cuda/shared') "${kernels[@]}"; do
  objects+=("src/CMakeFiles/matstack_core.dir/${source#src/}.o")
done
cmake --build "$work" -j "${JOBS:-$(nproc)}" --target "${objects[@]}"

# The toolkit is not in that project, since it would need a LAPACK. Its sort stands for CUB.
git ls-files src/toolkit/cuda/sort.cu 'src/toolkit/sparse/*.cu' \
  'src/toolkit/sparse/cusparse*.cpp' 'src/toolkit/sparse/gpu*.cpp' |
  xargs -n 1 -P "${JOBS:-$(nproc)}" "$toolkit/bin/nvcc" -std=c++20 -arch=compute_70 \
    --extended-lambda --expt-relaxed-constexpr -DMATSTACK_WITH_CUDA=1 -Iinclude -Isrc -o /dev/null -c
echo "CUDA $version compiles them all"
