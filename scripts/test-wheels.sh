#!/usr/bin/env bash
# Installs the CPU wheel into a clean environment, and then the CUDA wheel through its extra. It
# checks each, and runs the demo. The environment stays, for further tests.
#
# usage: [PYTHON=...] [DIST=dist] [VENV=build/wheel-user] scripts/test-wheels.sh [option...]
#   --cpu      stops after the CPU wheel
#   --gpu      also computes on a GPU, with CuPy and PyTorch
#   --offline  downloads nothing, and borrows all of PYTHON's packages but matstack
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3} dist=${DIST:-dist} venv=$(realpath -m "${VENV:-build/wheel-user}")
cuda=loaded offline=false
for option; do
  case $option in
    --cpu) cuda=absent ;;
    --gpu) cuda=gpu ;;
    --offline) offline=true ;;
    *) echo "The options are --cpu, --gpu and --offline." >&2 && exit 2 ;;
  esac
done

# Of the loader's path, only the driver's folders stay. The checks name each library's file.
LD_LIBRARY_PATH=$(tr : '\n' <<< "${LD_LIBRARY_PATH:-}" | while read -r folder; do
  [[ ! -e $folder/libcuda.so.1 || -e $folder/libcublas.so.13 ]] || echo "$folder"
done | paste -sd :)
unset PYTHONPATH

site_of() { "$1" -c 'import sysconfig; print(sysconfig.get_path("platlib"))'; }
if $offline; then
  "$python" -m venv --clear --without-pip "$venv"
  find "$(site_of "$python")/" -mindepth 1 -maxdepth 1 ! -iname '*matstack*' \
    -exec ln -s -t "$(site_of "$venv/bin/python")" {} +
  export PIP_NO_INDEX=1
else
  "$python" -m venv --clear "$venv"
fi
python=$venv/bin/python
install() { "$python" -m pip install --quiet --only-binary :all: --find-links "$dist" "$@"; }

echo "== The CPU wheel, on $("$python" -VV)"
install --no-index --no-deps matstack
install matstack
grep Tag: "$(site_of "$python")"/matstack-*.dist-info/WHEEL
"$python" scripts/check_installed.py --cuda-wheel absent

if [[ $cuda != absent ]]; then
  echo "== The CUDA wheel"
  install --no-index --no-deps matstack-cuda13
  if [[ $cuda == gpu ]]; then install 'matstack[cuda13,cupy,torch]'; else install 'matstack[cuda13]'; fi
  # A fused kernel that was found in the cache would not show that NVRTC works.
  MATSTACK_CACHE_DIR=$venv/cache "$python" scripts/check_installed.py --cuda-wheel "$cuda"
fi

echo "== The demo"
"$python" -m matstack info
"$python" examples/demo.py
