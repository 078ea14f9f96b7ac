#!/usr/bin/env bash
# The linker keeps any one copy of a weak symbol. If the AVX-512 kernels defined one that other code
# shares, such as a std:: template, older processors could end up running that copy. So each weak
# symbol of a kernel object must have its instruction set's namespace in its name.
#
# usage: scripts/check-isa-symbols.sh BUILD_FOLDER
set -euo pipefail

status=0
for folder in "$1"/src/CMakeFiles/matstack_*.dir/cpu/{lanes,per_core}; do
  [[ $folder =~ matstack_([a-z0-9]+)\.dir ]] || { echo "no kernel objects in $1" >&2 && exit 1; }
  set=${BASH_REMATCH[1]}
  # DW.ref symbols are pointers for the unwinder, not code.
  strays=$(nm --defined-only --demangle --print-file-name "$folder"/*.o |
    awk -v own="::$set::" '$2 ~ /^[WVu]$/ && !index($0, own) && $3 !~ /^DW\.ref\./')
  if [[ -n $strays ]]; then
    printf 'Weak symbols outside namespace %s:\n%s\n' "$set" "$strays"
    status=1
  fi
done
exit $status
