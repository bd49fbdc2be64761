# shellcheck shell=bash
# datconform catches each planted mutant of the provider, and passes those that are only limited
# Packages: iproute2
# Timeout: 400

. test/scripts/suite.sh

mapfile -t mutants < <(sed -En 's/^MUTANT[A-Z_]*\(([a-z0-9_]+).*/\1/p' test/mutants/provider/{connections,objects,transfers}.c)

use_mutant() {
	echo "$1 u2.0 threadsafe default $BUILD/.libs/libtest-mutant.so mutant.2.0 \"lo shm=off\"" >"$tmp/mutant.conf"
}

# judge MUTANT [OPTION...]: gives the exit status of datconform.
judge() {
	use_mutant "$1"
	DAT_OVERRIDE=$tmp/mutant.conf "$prefix/bin/datconform" -P "$1" --jobs 8 --stop-on-failure "${@:2}" \
		>"$tmp/datconform.log" 2>&1
}

# The cases of the object that the mutant is named for go first, as that is quicker.
caught() {
	local object=${1%%_*} options=()
	[[ $1 != private_data_* && $1 != write_immed_* ]] || object=$(cut -d_ -f1,2 <<<"$1")
	# That one hangs until the time limit.
	[ "$1" != evd_wait_never_times_out ] || options=(--timeout-scale 0.3)
	judge "$1" --filter "$object.*" "${options[@]}" && judge "$1"
	[ $? = 1 ] || fail "no case failed" || return
	grep -m1 '^FAIL' "$tmp/datconform.log" | sed 's/^FAIL/caught by/'
}

passes_what_applies() { # LEGAL_PROVIDER
	judge "$1" --timeout-scale 2 --filter "$(CASES='' cases_of "$prefix/bin/datconform" '*,!*.64m')"
}

dtest_sees_disorder() {
	local dtest=(env "DAT_OVERRIDE=$tmp/mutant.conf" timeout 60 "$bin/dtest" -W -b 64 -B 50)
	use_mutant transfer_last_byte_first
	"${dtest[@]}" &>"$tmp/server.log" &
	"${dtest[@]}" -h 127.0.0.1 &>"$tmp/client.log"
	! wait $! || fail "it passed" || return
	cat "$tmp"/{server,client}.log >"$tmp/ends.log"
	printed ends 'wrong data when the last byte'
}

own_network
check dtest-last-byte-first dtest_sees_disorder
for legal in two_segments shallow_queues provider_eps; do
	check "$legal" share 2 passes_what_applies "$legal"
done
for mutant in "${mutants[@]}"; do
	check "$mutant" caught "$mutant"
done
finish
