# shellcheck shell=bash
# What the conformance suites share.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

# Runs datconform on the chosen device, with the known failures of its driver if there is a list.
conformance() {
	local known=test/conformance/known-failures/${device%%[0-9_]*}.txt options=(-P "$ia")
	[ ! -f "$known" ] || options+=(--known-failures "$known")
	[ -z "${CASES:-}" ] || options+=(--filter "$CASES")
	# An emulated processor is slow, and another guest may be using the same cores.
	[ -z "${GUEST_OUT:-}" ] || options+=(--timeout-scale 10)
	use_stack ours
	tally env "${stack_env[@]}" "$prefix/bin/datconform" "${options[@]}"
}
