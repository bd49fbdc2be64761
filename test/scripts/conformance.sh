# shellcheck shell=bash
# What the conformance suites share.
# shellcheck source=test/scripts/dtest.sh
. test/scripts/dtest.sh

# datconform STACK FILTER OPTION...: $under may be a command to run it with.
datconform() {
	local options=(-P "$ia" "${@:3}") filter wrapper
	read -ra wrapper <<<"${under:-}"
	filter=$(cases_of "$bin/datconform" "$2")
	[ -n "$filter" ] || return 0
	# No route leads there from the guest, or from a network of the suite's own.
	local nowhere=192.0.2.1
	[[ $soft_parameters != ::* ]] || nowhere=2001:db8::1
	[[ -z ${GUEST_OUT:-} && ${OWN_NETWORK:-} != "$$" ]] || options+=(--unreachable "$nowhere")
	use_stack "$1"
	tally env "${stack_env[@]}" LD_PRELOAD="${preload:-}" "${wrapper[@]}" "$bin/datconform" --filter "$filter" "${options[@]}"
}

# conformance [FILTER]: runs datconform on the chosen device, with the known failures of its driver if
# there is a list. An adapter profile hides all of those but the ones about invalidation, solicited events, freed memory and a silent target.
# shellcheck disable=SC2120 # The filter is optional.
conformance() {
	local known=test/conformance/known-failures/${device%%[0-9_]*}.txt options=(--one-sided)
	[ ! -f "$known" ] || options+=(--known-failures "$tmp/known.txt")
	grep -Es "^${ADAPTER_PROFILE:+(invalidate|[^ ]*solicited|[^ ]*(lmr_free|[.]read[.])|failure.initiator)}" "$known" >"$tmp/known.txt"
	[[ ${wire:-cma} != cma || $device == siw* ]] || options+=(--known-failures test/conformance/known-failures/rdma_cm.txt)
	[ "${wire:-}" != scm ] || options+=(--known-failures test/conformance/known-failures/scm.txt)
	# An emulated processor is slow, and another guest may be using the same cores.
	[ -z "${GUEST_OUT:-}" ] || options+=(--timeout-scale 10 --jobs 4)
	if [[ -z ${GUEST_OUT:-} || -n ${CASES:-} || $# != 0 ]]; then
		datconform ours "${1:-*}" "${options[@]}"
		return
	fi
	# The largest transfers each need the guest's whole processor, so one stands for them all.
	datconform ours '*,!*.64m' "${options[@]}"
	datconform ours transfer.size.write.64m "${options[@]}" --jobs 1 --timeout-scale 20
}

# between_ends SERVER_STACK CLIENT_STACK OPTION...: the cases that have two sides.
between_ends() {
	local CASE_TIMEOUT=850 command=("$bin/datconform" -P "$ia")
	[ -z "${known_failures:-}" ] || command+=(--known-failures "$known_failures")
	start server "$1" "${command[@]}" --server
	await server '^Waiting for a client' || return
	start client "$2" "${command[@]}" --client "$address" --timeout-scale 4 "${@:3}"
	if ! ended client 0; then
		grep -av '^PASS\|^SKIP' "$tmp/client.log"
		return 1
	fi
	ended server 0 && printed server '^[1-9][0-9]* passed, 0 failed' && tail -n 1 "$tmp/client.log" | disguise_totals
}

# soft_run IA [PARAMETERS [OPTION...]]: on that IA of the shipped dat.conf, or with other adapter parameters.
soft_run() {
	local filter='*'
	# The largest transfers are slow, above all under a sanitizer, so they run once on each link.
	[[ $# == 1 && $BUILD != */?san ]] || filter+=',!*.64m'
	use_soft "$1"
	[ $# = 1 ] || soft_parameters=$2
	echo "== $ia \"$soft_parameters\"" "${@:3}"
	if [[ $soft_parameters == ::* ]] && ! has_ipv6; then
		skip "IPv6" "loopback has no IPv6 address here"
	else
		datconform soft "$filter" --jobs 4 --timeout-scale 2 --send-window 1048576 "${@:3}"
	fi
}

# The other forms of the software provider, each with a share of the cases.
soft_forms() { # PARTS
	share "$1" soft_run dapple-tcp 'lo shm=off crc=on strict=on'
	share "$1" soft_run dapple-tcp '::1 shm=off'
	share "$1" soft_run dapple-local 'lo shm=ring strict=on'
	share "$1" soft_run dapple-local lo --mapped --one-sided
}

# They last long enough to be seen, and count no descriptors.
# shellcheck disable=SC2034 # The suites use it.
watched_cases='srq.late*,srq.counts*,outcome.nothing_lost_after*,outcome.receiver_leaves.*,rsp.*,psp.dozens,send.late*'

# while_watched COMMAND...: datstat asks every IA in this network again and again meanwhile.
while_watched() {
	local status watcher
	: >"$tmp/watching"
	{
		# Each takes half a second over its report, so many run at once.
		while [ -e "$tmp/watching" ]; do
			"$bin/datstat" --json &
			sleep 0.02
		done
		wait
	} &>"$tmp/watched" &
	watcher=$!
	"$@"
	status=$?
	rm "$tmp/watching"
	wait "$watcher"
	return "$status"
}
