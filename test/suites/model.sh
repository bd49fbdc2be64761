# shellcheck shell=bash
# spin finds no lost wake-up in the engine's hand-over, and finds each one that is planted
# Packages: spin
# Timeout: 400

. test/scripts/suite.sh

model=$PWD/test/model/handover.pml

search() { # [-DMACRO]
	(cd "$tmp" && spin "$@" -a "$model" && cc -w -O1 -DSAFETY -o pan pan.c && ./pan -m100000 -w24) &>"$tmp/spin.log"
	grep -q 'errors: ' "$tmp/spin.log" || fail "the search did not run"
}

finds_nothing() {
	search && printed spin 'errors: 0' && never_printed spin 'too small|not completed' && grep 'states, stored' "$tmp/spin.log"
}

finds() { # PLANT
	search "-DPLANT_$1" && printed spin 'assertion violated' 'errors: 1'
}

check no-lost-wake-up finds_nothing
while read -r plant; do
	check "planted-$plant" finds "$plant"
done < <(sed -n 's/^#ifndef PLANT_//p' "$model")
finish
