#!/usr/bin/env bash
# Installs an sdist, a wheel built from it, and the last commit's git URL, each into a clean
# environment outside the checkout, and runs the demo there. These are builds from source: the
# wheels of `make wheels` have scripts/test-wheels.sh.
#
# usage: [PYTHON=...] [CMAKE_ARGS=...] scripts/test-packaging.sh
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
# With the same relative paths in each build, ccache compiles the kernels once.
export TMPDIR=$work CCACHE_BASEDIR=$work SKBUILD_BUILD_DIR=build/wheel

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

step "Build the sdist and the wheel with $("$python" --version)"
"$python" -m venv builder
builder/bin/pip install --quiet build
builder/bin/python -m build --outdir dist "$checkout" > build.log 2>&1 || { cat build.log && exit 1; }
sdist=$(echo dist/*.tar.gz) wheel=$(echo dist/*.whl)
du -h "$sdist" "$wheel"

step "The sdist holds the tracked files, and the wheel the package"
diff <(git -C "$checkout" ls-files | sort) \
  <(tar -tf "$sdist" | cut -d/ -f2- | grep -vx PKG-INFO | sort)
diff <({
  git -C "$checkout/python" ls-files matstack
  git -C "$checkout" ls-files include/matstack/{device.h,device,detail} | sed 's|^|matstack/_|'
  printf '%s\n' matstack/{__init__,with_status}.pyi
} | sort) \
  <("$python" -c 'import sys, zipfile; print(*zipfile.ZipFile(sys.argv[1]).namelist(), sep="\n")' \
    "$wheel" | grep -vE '\.dist-info/|^matstack/_native\..*\.so$' | sort)

cp "$checkout/examples/demo.py" .
for source in "$wheel" "$sdist" "git+file://$checkout"; do
  step "Install $source"
  "$python" -m venv --clear user
  user/bin/pip install --quiet --no-cache-dir "$source"
  user/bin/python -m matstack info
  user/bin/python demo.py --scale 0.1 | tail -n 3
  user/bin/python "$checkout/scripts/check_installed.py"
done

step "The bench extra"
user/bin/pip install --quiet "${wheel}[bench]"
user/bin/python -m matstack bench --device cpu --ops solve --sizes 4 --megabytes 1

step "Done"
