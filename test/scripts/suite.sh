# shellcheck shell=bash
# What every suite sources. It runs from the top of the tree, with $BUILD naming its build.
# Before 4.4, bash takes an empty array for an unset one.
((BASH_VERSINFO[0] < 5)) || set -u
[[ $(type -t finish) != function ]] || return 0
# shellcheck source=test/scripts/devices.sh
. test/scripts/devices.sh
# shellcheck source=test/scripts/results.sh
. test/scripts/results.sh
# shellcheck source=test/scripts/programs.sh
. test/scripts/programs.sh
# shellcheck source=test/scripts/network.sh
. test/scripts/network.sh

prefix=$BUILD/prefix
# make check installs nothing, and uses libtool's wrappers.
bin=$prefix/bin lib=$prefix/lib
# shellcheck disable=SC2034 # The suites use bin.
[ -z "${UNINSTALLED:-}" ] || bin=$BUILD lib=$BUILD/.libs
passed=0 failed=0 skipped=0
tmp=$(mktemp -d)
trap 'stop_all; rm -rf "$tmp"' EXIT

selected() {
	# shellcheck disable=SC2053 # It is a glob.
	[[ $1 == ${CASES:-*} ]] && ((offered++ % parts == 0))
}

# share N COMMAND...: for cases that another suite runs in full, in a form much like this one.
# Runs every Nth, and other ones at the next call. ./run matrix runs them all.
parts=1 turn=0 offered=0
share() {
	local parts=$1 offered=$((turn++))
	[ -z "${ALL_CASES:-}${CASES:-}" ] || parts=1
	"${@:2}"
}

# cases_of PROGRAM FILTER: narrows a filter of datconform's harness to what is selected and shared.
cases_of() {
	if [[ $parts == 1 && -z ${CASES:-} ]]; then
		echo "$2"
	else
		"$1" --list --filter "$2" | cut -f1 | while read -r name; do
			! selected "$name" || echo "$name"
		done | paste -sd,
	fi
}

# fail REASON: ends a case, as in 'test || fail REASON || return'.
fail() {
	why=$1
	return 1
}

skip() { # NAME REASON
	echo "SKIP $1: $2"
	skipped=$((skipped + 1))
}

# check NAME COMMAND...: one case. If it fails, the ends of the logs in $tmp are printed.
check() {
	local began=$SECONDS why="'$2' failed" log
	selected "$1" || return 0
	rm -f "$tmp"/*.log
	if "${@:2}"; then
		echo "PASS $1 ($((SECONDS - began)) s)"
		passed=$((passed + 1))
	else
		echo "FAIL $1 ($((SECONDS - began)) s): $why"
		failed=$((failed + 1))
		for log in "$tmp"/*.log; do
			grep -as . "$log" | tail -n 20 | sed "s/^/    $(basename "$log" .log): /"
		done
	fi
	stop_all
}

# tally COMMAND...: runs a program that counts its own cases, and adds its last line to our total.
tally() {
	local before=("$passed" "$failed" "$skipped")
	mkdir -p "$tmp/tally"
	"$@" 2>&1 | tee "$tmp/tally/log"
	echo "${PIPESTATUS[0]}" >"$tmp/tally/status"
	read_result "$tmp/tally"
	[ -z "$trouble" ] || echo "FAIL ${1##*/}: $trouble"
	passed=$((passed + before[0])) failed=$((failed + before[1])) skipped=$((skipped + before[2]))
}

# The last command of every suite.
finish() {
	print_total
	exit $((failed > 0))
}

need_cunit() { # PROGRAM
	[ ! -x "$1" ] || return 0
	skip "${1##*/}" "it was not built, as configure found no CUnit"
	finish
}

# check_with TOOL NAME COMMAND...: a case that needs a tool which make check cannot install.
check_with() {
	if command -v "$1" >/dev/null; then
		check "${@:2}"
	elif selected "$2"; then
		unavailable "$2" "$1 is not installed"
	fi
}

# use_device ib|iwarp|any: picks the port for the IA dapple-verbs, or skips the rest of the suite.
# Sets $device, $port, $kind, $interface and $address.
use_device() {
	while read -r device port kind interface address; do
		[[ $1 != any && $1 != "$kind" ]] || return 0
	done < <(rdma_ports)
	if [ -n "${GUEST_OUT:-}" ]; then
		CASES='' check device fail "the guest has no active port of the kind '$1'"
	else
		skip "all cases" "this machine has no active RDMA port of the kind '$1' with an address"
	fi
	finish
}

# use_soft IA: in place of use_device, for a software IA of the shipped dat.conf on loopback.
use_soft() {
	ia=$1 kind=soft address=127.0.0.1
	soft_parameters=$(awk -F'"' -v ia="$1" 'index($1, ia " ") == 1 {print $2}' dat.conf)
}
