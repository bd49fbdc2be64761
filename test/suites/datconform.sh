# shellcheck shell=bash
# datconform as a tool: its reports, its exit status, and cases that crash or hang
# Packages: iproute2 jq libxml2-utils perl procps

. test/scripts/suite.sh

# A name is printed in every report and in the provider's messages.
awkward=$'<a&b>"\'\\#\xff'

# conform STATUS IA OPTION...
conform() {
	DAT_OVERRIDE=$tmp/dat.conf "$prefix/bin/datconform" -P "${@:2}" >"$tmp/out.log" 2>"$tmp/err.log"
	local status=$?
	[ "$status" = "$1" ] || fail "it exited with status $status, not $1"
}

last_line() {
	[ "$(tail -n 1 "$tmp/out.log")" = "$1" ] || fail "the last line is not '$1'"
}

failure_story() {
	conform 1 pz_query_omits_ia --filter 'pz.*' && last_line '3 passed, 1 failed, 0 skipped' &&
		printed out '^FAIL pz.query$' 'rule: +A query returns' 'expected: s->ia' 'actual: ' \
			'REQUEST EVD' 'rerun: .* -P pz_query_omits_ia --filter pz.query$' '^pz +3 +1 +0$'
}

crash_fails_alone() {
	conform 1 lmr_output_must_not_be_null --filter 'lmr.null_outputs,pz.query' &&
		last_line '1 passed, 1 failed, 0 skipped' && printed out 'the process died: Segmentation'
}

hang_fails_alone() {
	conform 1 evd_wait_never_times_out --timeout-scale 0.1 --filter 'evd.timeout.dto,pz.query' &&
		last_line '1 passed, 1 failed, 0 skipped' && printed out 'still running after 3 s' || return
	! pgrep -f '[d]atconform -P evd_wait_never_times_out' || fail "a process is left"
}

known_failures() {
	printf '%s\n' '# comment' 'pz.query it omits the IA' 'pz.free_under_ep mended since' >"$tmp/known"
	conform 0 pz_query_omits_ia --filter 'pz.*' --known-failures "$tmp/known" &&
		last_line '3 passed, 0 failed, 1 skipped' &&
		printed out '^SKIP pz.query: known failure: it omits' '^PASS pz.free_under_ep: but listed'
}

repeats_with_seeds() {
	conform 0 straight --filter 'model.*' --repeat 3 --seed 7 --json - &&
		jq -e '[.cases[].seed] == [7, 7, 8, 8, 9, 9]' "$tmp/out.log" >/dev/null
}

reports() {
	conform 1 "pz_query_omits_ia $awkward" --filter 'pz.query,connect.unreachable,psp.query' \
		--junit "$tmp/junit" --tap "$tmp/tap" --json "$tmp/json" || return
	[ "$(xmllint --xpath 'concat(count(//testcase), count(//failure), count(//skipped))' "$tmp/junit")" = 311 ] &&
		xmllint --xpath 'string(//testsuite/@name)' "$tmp/junit" | grep -qF "${awkward%?}\\xff" ||
		fail "the JUnit report is wrong" || return
	jq -e --arg name "${awkward%?}\\xff" '[.passed, .failed, .skipped] == [1, 1, 1] and
		(.provider | endswith($name)) and (.cases[2].failure | contains("rerun"))' "$tmp/json" >/dev/null ||
		fail "the JSON report is wrong" || return
	prove --exec cat "$tmp/tap" >"$tmp/prove.log" 2>&1
	printed prove 'Failed 1/3 subtests' 'less 1 skipped' && never_printed prove 'parse error'
}

cannot_run() { # PATTERN IA OPTION...
	conform 2 "${@:2}" && printed err "$1"
}

own_network
for name in straight pz_query_omits_ia "pz_query_omits_ia $awkward" lmr_output_must_not_be_null \
	evd_wait_never_times_out; do
	name=${name//\\/\\\\}
	echo "\"${name//\"/\\\"}\" u2.0 threadsafe default $BUILD/.libs/libtest-bent.so bent.2.0 \"lo shm=off\""
done >"$tmp/dat.conf"

check failure-story failure_story
check crash crash_fails_alone
check hang hang_fails_alone
check known-failures known_failures
check repeat repeats_with_seeds
check reports reports
check unknown-ia cannot_run "cannot open and close IA 'absent'" absent
check unknown-case cannot_run "no case matches 'x'" straight --filter x
check all-taken-out cannot_run 'the filter leaves no case' straight --filter 'pz.*,!p*'
check bad-number cannot_run 'needs a whole number' straight --repeat 0
check bad-report cannot_run 'cannot write /absent/report' straight --json /absent/report
check no-server cannot_run 'connecting to 127.0.0.1' straight --client 127.0.0.1
finish
