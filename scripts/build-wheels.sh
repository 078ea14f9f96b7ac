#!/usr/bin/env bash
# Builds manylinux_2_28 wheels for x86-64, with a toolchain from conda-forge. It needs micromamba,
# and for the CUDA wheel a CUDA 13 toolkit. A second run compiles only what has changed.
#
# usage: [BUILD=build/wheels] [DIST=dist] scripts/build-wheels.sh [wheel...]
# wheels: abi3 cp311 cp314t cuda (all of them by default)
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(realpath -m "${BUILD:-build/wheels}") dist=$(realpath -m "${DIST:-dist}")
declare -A pythons=([abi3]=python=3.12 [cp311]=python=3.11 [cp314t]=python-freethreading=3.14
  [cuda]=python=3.12)

(($# > 0)) || set -- abi3 cp311 cp314t cuda
for wheel; do
  [[ -v pythons[$wheel] ]] || { echo "The wheels are: ${!pythons[*]}" >&2 && exit 2; }
done

provide() {
  [[ -d $work/$1 ]] ||
    micromamba create --yes --quiet --prefix "$work/$1" --channel conda-forge "${@:2}"
}
provide tools gxx_impl_linux-64=12 sysroot_linux-64=2.28 auditwheel ccache cmake ninja patchelf
provide old-libstdc++ --no-deps libstdcxx-ng=7

# A wheel may need no more of libstdc++ than GCC 7 had. So it links to that one, and takes only the
# newer parts from the archive. A whole copy would count exceptions apart from PyTorch's.
# The compiler adds its own lib folder to the module's RPATH, unless it is given these specs.
export CXX=$work/tools/bin/x86_64-conda-linux-gnu-g++
mkdir -p "$work/link"
echo "INPUT(\"$work/old-libstdc++/lib/libstdc++.so.6\" -l:libstdc++.a)" > "$work/link/libstdc++.so"
"$CXX" -dumpspecs > "$work/link/specs"
export LDFLAGS="-L$work/link -specs=$work/link/specs" CUDAHOSTCXX=$CXX PATH=$work/tools/bin:$PATH
# With the same relative paths in each build, ccache compiles the kernels once.
export CCACHE_BASEDIR=/
unset PYTHONPATH

for wheel; do
  printf '\n== %s (at %d s)\n' "$wheel" "$SECONDS"
  provide "${pythons[$wheel]/=/-}" "${pythons[$wheel]}" pip
  python=$work/${pythons[$wheel]/=/-}/bin/python
  # An isolated build would have these at a new path each time, and so start afresh.
  "$python" -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' |
    "$python" -m pip install --quiet --requirement /dev/stdin

  case $wheel in
    cuda) project=(packaging/cuda/) ;;
    abi3) project=(. -Ccmake.define.MATSTACK_WHEEL=cpu -Cwheel.py-api=cp312) ;;
    *) project=(. -Ccmake.define.MATSTACK_WHEEL=cpu) ;;
  esac
  unaudited=$work/$wheel/unaudited
  rm -rf "$unaudited"
  "$python" -m pip wheel --verbose --no-build-isolation --no-deps --wheel-dir "$unaudited" \
    -Cbuild-dir="$work/$wheel" "${project[@]}"
  auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$dist" "$unaudited"/*
done

du --apparent-size --si "$dist"/*.whl
if find "$dist" -name '*.whl' -size +100000000c | grep .; then
  echo "That is over the 100 MB that package indexes allow." >&2
  exit 1
fi
