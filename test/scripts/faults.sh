# shellcheck shell=bash
# What the suites of test/faults share.
# shellcheck source=test/scripts/conformance.sh
. test/scripts/conformance.sh

# The shortest that there is. A busy machine gets longer to meet it.
export FAULTS_DEADLINE=${FAULTS_DEADLINE:-12}
short_timeout=${PEER_TIMEOUT_OPTION-peer_timeout=3}

# faults STACK FILTER OPTION...
faults() {
	local program=$BUILD/test/faults/faults filter=$2
	if [ -n "${CASES:-}" ]; then
		filter=$("$program" --list --filter "$2" | cut -f1 | while read -r name; do ! selected "$name" || echo "$name"; done | paste -sd,)
		[ -n "$filter" ] || return 0
	fi
	use_stack "$1"
	[ -z "${far_entry:-}" ] || echo "far u2.0 nonthreadsafe default $provider dapple.2.0 \"$far_entry\"" >>"$tmp/$1.conf"
	tally env "${stack_env[@]}" "$program" -P "$ia" --filter "$filter" "${@:3}"
}

# Those that need no network of their own, and no device to delete.
local_faults='peer.*,crowd.*,signal.*,exit.*,fork.*,cycles.*,threads.*,message.*,patience.*'

soft_faults() { # IA
	use_soft "$1"
	soft_parameters+=" $short_timeout"
	echo "== $ia \"$soft_parameters\""
	faults soft "$local_faults,soak.*" --jobs 6 --timeout-scale 4
}

failing_calls() { # STACK [verbs]
	CASE_TIMEOUT=300 start program "$1" "$BUILD/test/faults/failing-calls" "$ia" "${@:2}"
	ended program 0 && tail -n 1 "$tmp/program.log" && return
	sed -i '/^dapple\[/d' "$tmp/program.log"
	return 1
}

# A run that was to go on until it is interrupted passes.
interrupted_run() { # STACK
	start_dtest server "$1" --seconds 0
	await_listener || return
	start_dtest client "$1" --seconds 0
	await client ' rounds, [1-9][0-9]* bytes verified' && signal_program client INT || return
	dtest_passed client "$1" 'bytes verified' && dtest_passed server "$1" 'bytes verified'
}

interrupted_wait() { # STACK
	start_dtest server "$1"
	await_listener && signal_program server INT || return
	ended server 1 && printed server '[Ii]nterrupted' && never_printed server '^dapple\['
}

# under_tool STACK TOOL...: both ends of dtest, and a program that exits with everything open.
under_tool() {
	start server "$1" "${@:2}" "$dtest" -P "$ia" -b 200K -B 3
	await_listener || return
	start client "$1" "${@:2}" "$dtest" -P "$ia" -h "$address" -b 200K -B 3
	dtest_passed client "$1" 'bytes verified' && dtest_passed server "$1" 'bytes verified' || return
	start unloader "$1" "${@:2}" "$BUILD/test/faults/unload" "$prefix/lib/libdat2.so.2" "$ia"
	ended unloader 0
}
