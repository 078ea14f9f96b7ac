#!/usr/bin/env bash
# Installs the library, moves it, and uses it through pkg-config alone, from one language. That
# language's code in docs/c.md runs too.
#
# usage: installed.sh c|fortran|numba CMAKE BUILD_FOLDER WORK_FOLDER PYTHON
set -euo pipefail
language=$1 cmake=$2 build=$3 work=$4 python=$5
here=$(dirname "$(realpath "$0")")

need() { "${@:2}" &> /dev/null || { echo "needs $1" && exit 77; }; }
need pkg-config pkg-config --version
[[ $language != fortran ]] || need gfortran gfortran --version
[[ $language != numba ]] || need numba "$python" -c "import numba"

rm -rf "$work" && mkdir -p "$work" && cd "$work"
"$cmake" --install "$build" --prefix staging > /dev/null
mv staging prefix
trap 'rm -rf prefix' EXIT
PKG_CONFIG_PATH=$(dirname "$(find "$PWD/prefix" -name matstack_c.pc)")
export PKG_CONFIG_PATH
libraries=$(pkg-config --variable=libdir matstack_c)
export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
read -ra flags <<< "$(pkg-config --cflags --libs matstack_c)"

# Takes the blocks' language and a file for them.
from_manual() {
  awk -v fence='```'"$1" '$0 == "```" { inside = 0 } inside; $0 == fence { inside = 1 }' \
    "$here/../../docs/c.md" > "$2"
  test -s "$2"
}

case $language in
  c)
    nm --dynamic --defined-only --format=just-symbols "$libraries/libmatstack_c.so" | LC_ALL=C sort |
      diff - "$here/symbols.txt"
    from_manual c manual.c
    for source in manual.c "$here/operations.c" "$here/errors.c"; do
      cc -std=c99 -pedantic -Wall -Wextra -Wstrict-prototypes -Werror -pthread "$source" "${flags[@]}" -lm \
        -DVERSION="\"$(pkg-config --modversion matstack_c)\"" -o program
      ./program
    done
    [[ $(readelf --dynamic program) == *"[libmatstack_c.so.1]"* ]]
    ;;
  fortran)
    from_manual fortran manual.f90
    for source in manual.f90 "$here/with_fortran.f90"; do
      gfortran -std=f2018 -O2 -Wall -Werror "$source" "${flags[@]}" -o program
      ./program
    done
    ;;
  numba)
    from_manual python manual.py
    "$python" manual.py
    "$python" "$here/with_numba.py"
    ;;
esac
