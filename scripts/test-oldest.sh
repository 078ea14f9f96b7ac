#!/usr/bin/env bash
# Tests a package that was built for Python 3.12 on the oldest NumPy, SciPy, PyTorch and JAX that
# matstack supports. Needs micromamba, to make the environment if it is missing.
#
# usage: scripts/test-oldest.sh BUILD_FOLDER ENV_FOLDER
set -euo pipefail
if (($# != 2)); then
  echo "usage: $0 BUILD_FOLDER ENV_FOLDER" >&2
  exit 2
fi
PYTHONPATH=$(realpath -e "$1/python")
# conda-forge's PyTorch looks there for the headers that torch.compile needs.
CONDA_PREFIX=$(realpath -m "$2")
export PYTHONPATH CONDA_PREFIX
python=$CONDA_PREFIX/bin/python
cd "$(dirname "$0")/.."

# From conda-forge, because PyPI's PyTorch brings gigabytes of CUDA libraries.
if [[ ! -x $python ]]; then
  micromamba create --yes --quiet --prefix "$CONDA_PREFIX" --channel conda-forge \
    python=3.12 pip pytorch-cpu=2.5 numpy=2.0 scipy=1.13
fi
"$python" -m pip install --quiet "numpy==2.0.*" "scipy==1.13.*" jax==0.6.2 \
  hypothesis pytest pytest-xdist
"$python" -c "import jax, torch, matstack"

# Compiling takes most of the time, so the compilers get a few of the functions.
export OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4
pytest=("$python" -m pytest -q -n "$(nproc)" --dist worksteal -m "not cuda")
"${pytest[@]}" tests/python/test_{accelerate{,_jax,_numpy,_scipy},framework_versions,hard_cases,signals,torch,types}.py
each_function="test_every or test_both_modes or compile_as_one_graph or vectorised"
"${pytest[@]}" tests/python/test_{jax,torch_transforms}.py \
  -k "not inductor and (not ($each_function) or (float64 and (qr or polar)))"
