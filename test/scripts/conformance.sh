# shellcheck shell=bash
# What the conformance suites share.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

# Runs datconform on the chosen device, with the known failures of its driver if there is a list.
conformance() {
	local known=test/conformance/known-failures/${device%%[0-9_]*}.txt options=(-P "$ia")
	[ ! -f "$known" ] || options+=(--known-failures "$known")
	if [ -n "${CASES:-}" ]; then
		options+=(--filter "$CASES")
		"$prefix/bin/datconform" --list --filter "$CASES" &>/dev/null || return 0
	fi
	# An emulated processor is slow, and another guest may be using the same cores.
	[ -z "${GUEST_OUT:-}" ] || options+=(--timeout-scale 4 --jobs 4)
	use_stack ours
	tally env "${stack_env[@]}" "$prefix/bin/datconform" "${options[@]}"
}
