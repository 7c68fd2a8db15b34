#!/usr/bin/env bash
# Usage: magnet.sh PATH/libpetscrondo.so [GETDP-EXAMPLES]
# Runs GetDP's demo of a magnet, with a nonlinear core, three times: with its own direct solver,
# and with Rondo as the preconditioner and as the whole solver. Only options differ. It compares
# the flux densities along a line.
set -euo pipefail

plugin=$(readlink -f "$1")
examples=${2:-/usr/share/doc/getdp/examples}
if ! command -v getdp >/dev/null || [[ ! -f $examples/demos/magnet.msh ]]; then
  echo "skipped: this needs GetDP, and its examples in $examples"
  exit 77
fi

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp -r "$examples"/{demos,templates} "$folder"
cd "$folder/demos"

# solve NAME [OPTION...]: leaves the table of b in NAME.txt.
solve() {
  getdp magnet -setnumber Flag_NL 1 -solve Magnetostatics_a -pos a "${@:2}" >"$1.log" 2>&1 ||
    { cat "$1.log" && exit 1; }
  mv b_a.txt "$1.txt"
}

solve direct
rondo=(-dll_append "$plugin" -ksp_rtol 1e-10 -ksp_error_if_not_converged)
solve pc "${rondo[@]}" -ksp_type cg -pc_type rondo
solve ksp "${rondo[@]}" -ksp_type rondo

for name in pc ksp; do
  grep -q "N: .* rondo" "$name.log"
  paste direct.txt "$name.txt" | awk -v name="$name" '
    NF == 22 { for (k = 9; k <= 11; ++k) { size += $k ^ 2; error += ($k - $(k + 11)) ^ 2 } }
    END {
      printf "-%s_type rondo: b differs from that of the direct solver by %.1e\n", name, sqrt(error / size)
      exit !(error < 1e-14 * size)
    }'
done
