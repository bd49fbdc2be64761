# shellcheck shell=bash
# datconform catches each planted mutant of the provider, and passes those that are only limited
# Packages: iproute2
# Timeout: 400

. test/scripts/suite.sh

mapfile -t mutants < <(sed -En 's/^MUTANT[A-Z_]*\(([a-z0-9_]+).*/\1/p' test/mutants/provider/{connections,objects,transfers}.c)

# judge MUTANT [OPTION...]: gives the exit status of datconform.
judge() {
	echo "$1 u2.0 threadsafe default $BUILD/.libs/libtest-mutant.so mutant.2.0 \"lo shm=off\"" >"$tmp/mutant.conf"
	DAT_OVERRIDE=$tmp/mutant.conf "$prefix/bin/datconform" -P "$1" --jobs 8 --stop-on-failure "${@:2}" \
		>"$tmp/datconform.log" 2>&1
}

# The cases of the object that the mutant is named for go first, as that is quicker.
caught() {
	local object=${1%%_*}
	[[ $1 != private_data_* && $1 != write_immed_* ]] || object=$(cut -d_ -f1,2 <<<"$1")
	judge "$1" --filter "$object.*" && judge "$1"
	[ $? = 1 ] || fail "no case failed" || return
	grep -m1 '^FAIL' "$tmp/datconform.log" | sed 's/^FAIL/caught by/'
}

own_network
for legal in straight two_segments shallow_queues provider_eps; do
	check "$legal" judge "$legal" --timeout-scale 2 --filter '*,!*.64m'
done
for mutant in "${mutants[@]}"; do
	check "$mutant" caught "$mutant"
done
finish
