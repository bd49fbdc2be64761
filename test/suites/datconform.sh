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
			'cites: +pz_query.fields' 'reached: +conformance/cases/memory.c' '^provider: ' \
			'rerun: .* -P pz_query_omits_ia --filter pz.query$' '^pz +3 +1 +0$' && never_printed out 'EVD:'
}

providers_output() {
	conform 1 pz_query_complains --filter pz.query &&
		printed out 'output: +.the beginning is left out.$' 'output: +before\\x00after$' 'output: +not flushed$'
}

crash_fails_alone() {
	conform 1 lmr_output_must_not_be_null --filter 'lmr.null_outputs,pz.query' &&
		last_line '1 passed, 1 failed, 0 skipped' && printed out 'the process died: Segmentation fault, at libtest-mutant.so\+0x'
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

known_pass_is_counted_once() {
	printf '%s\n' 'pz.query mended since' 'pz.free_under_ep <too>' >"$tmp/known"
	conform 0 pz_query_omits_ia --filter 'pz.*' --known-failures "$tmp/known" --repeat 2 --html "$tmp/page.log" &&
		printed out 'can leave the list: 1$' && printed page 'but listed as a known failure: &#60;too'
}

known_pass_fails() {
	echo 'pz.query mended since' >"$tmp/known"
	conform 1 straight --filter pz.query --known-failures "$tmp/known" --fail-on-known-pass &&
		printed out '^FAIL pz.query$' 'it passes, but is listed' 'rerun: .* --fail-on-known-pass --known-failures '
}

# Each line of the two lists has its fields between tabs.
citations() {
	conform 0 straight --list && mv "$tmp/out.log" "$tmp/cases" || return
	"$prefix/bin/datconform" --requirements >"$tmp/requirements" || return
	awk -F'\t' '
		NR == FNR {
			if ($1 in page) print $1 " is there twice"
			if (($6 == "") != ($7 ~ /^No case: ./)) print $1 " needs either a case or a reason"
			page[$1] = $2; statements += $2 != "none"; covered += $2 != "none" && $6 != ""
			next
		}
		{
			count = split($4, ids, " ")
			if (!count) print $1 " cites nothing"
			for (i = 1; i <= count; i++)
				if (!(ids[i] in page)) print $1 " cites " ids[i] ", which does not exist"
				else if ((page[ids[i]] != "none") != ($2 ~ /^(required|optional)$/)) print $1 " has the wrong level for " ids[i]
		}
		END { if (!covered || covered < 0.95 * statements) print "only " covered " of " statements " have a case" }
	' "$tmp/requirements" "$tmp/cases" >"$tmp/problems.log"
	[ ! -s "$tmp/problems.log" ] || fail "the cases and the requirements do not fit"
}

verdicts() {
	conform 1 pz_query_omits_ia --filter 'pz.*,argument.mask.pz' --requirements &&
		printed out '^pz_query.fields	dat_pz_query	Description	failed	' '^pz_free.ep	.*	passed	' \
			'^pz_query.mask	.*	departure	' '^pz_free.rmr	.*	not run	' '^SKIP argument.mask.pz: departure'
}

levels() {
	conform 0 straight --filter 'pz.*' --level advised,headers && last_line '1 passed, 0 failed, 0 skipped' &&
		printed out '^PASS pz.handle_not_reused'
}

set_up_errors() {
	conform 1 cr_accept_refused --filter 'recv.no_segments,recv.too_short,pz.query' --junit "$tmp/junit" &&
		printed out '^FAIL recv.too_short: an error in set-up' '^Causes of the failures: 1$' '^ +2  in set-up, ' &&
		[ "$(xmllint --xpath 'concat(count(//error), count(//failure))' "$tmp/junit")" = 20 ]
}

html_report() {
	conform 1 "pz_query_omits_ia $awkward" --filter 'pz.*' --html "$tmp/page.html" || return
	page() { xmllint --html --xpath "$1" "$tmp/page.html" 2>/dev/null; }
	page 'string(//h1)' | grep -qF "${awkward%?}\\xff" || fail "the heading does not name the IA" || return
	page 'string(//pre)' | grep -q 'rerun: .*--filter pz.query' || fail "there is no command to rerun" || return
	[ "$(page 'concat(//*[@id="pz_query.fields"]/summary/b, count(//script | //link | //*[@src]))')" = failed0 ] ||
		fail "the requirement has not failed, or the page loads something"
}

# first-release.json is in the format of release 2e77b8d.
comparison() {
	conform 1 pz_query_omits_ia --filter 'pz.*' --json "$tmp/mutant.json" &&
		conform 0 straight --filter 'pz.query,pz.free*' --json "$tmp/straight.json" || return
	conform 0 straight --compare "$tmp/mutant.json" "$tmp/straight.json" &&
		printed out '^FIXED pz.query$' '^NO LONGER RUN pz.handle_not_reused$' || return
	conform 1 straight --compare test/conformance/first-release.json "$tmp/mutant.json" &&
		printed out '^BROKE pz.query$' && last_line '0 fixed, 1 broke, 0 new failures, 0 no longer run' || return
	cat "$tmp/straight.json" "$tmp/mutant.json" >"$tmp/two.json"
	cannot_run 'more follows its end' straight --compare "$tmp/straight.json" "$tmp/two.json" || return
	head -c 500 "$tmp/mutant.json" >"$tmp/cut.json"
	cannot_run 'cut.json:[0-9]+: not a report' straight --compare "$tmp/cut.json" "$tmp/mutant.json"
}

repeats_with_seeds() {
	conform 0 straight --filter model.objects,model.transfers --repeat 3 --seed 7 --json - &&
		jq -e '[.cases[].seed] == [7, 7, 8, 8, 9, 9]' "$tmp/out.log" >/dev/null
}

reports() {
	conform 1 "pz_query_omits_ia $awkward" --filter 'pz.query,connect.unreachable,psp.query' \
		--junit "$tmp/junit" --tap "$tmp/tap" --json "$tmp/json" || return
	[ "$(xmllint --xpath 'concat(count(//testcase), count(//failure), count(//skipped))' "$tmp/junit")" = 311 ] &&
		xmllint --xpath 'string(//testsuite/@name)' "$tmp/junit" | grep -qF "${awkward%?}\\xff" ||
		fail "the JUnit report is wrong" || return
	jq -e --arg name "${awkward%?}\\xff" '[.passed, .failed, .skipped] == [1, 1, 1] and
		(.provider | endswith($name)) and .header.ia == .provider and .requirements["pz_query.fields"] == "failed" and
		 (.cases[2].failure | contains("rerun"))' "$tmp/json" >/dev/null ||
		fail "the JSON report is wrong" || return
	prove --exec cat "$tmp/tap" >"$tmp/prove.log" 2>&1
	printed prove 'Failed 1/3 subtests' 'less 1 skipped' && never_printed prove 'parse error'
}

cannot_run() { # PATTERN IA OPTION...
	conform 2 "${@:2}" && printed err "$1"
}

spares_known_failures() {
	echo 'pz.query  kept' >"$tmp/spared"
	cannot_run 'is also another report or a list' straight --known-failures "$tmp/spared" --json "$tmp/spared" &&
		grep -q kept "$tmp/spared"
}

spares_dat_conf() {
	cannot_run 'or is dat.conf' straight --json "$tmp/dat.conf" && grep -q straight "$tmp/dat.conf"
}

keeps_old_report() { # PATTERN OPTION...
	echo kept >"$tmp/old"
	cannot_run "$1" straight --json "$tmp/old" "${@:2}" || return
	[ "$(<"$tmp/old")" = kept ] || fail "the old report is lost"
}

interrupt_keeps_old_report() {
	echo kept >"$tmp/old"
	start run soft "$prefix/bin/datconform" -P "$ia" --json "$tmp/old"
	await run '^PASS' && kill "${pid_of[run]}" && ended run 2 || return
	[ "$(<"$tmp/old")" = kept ] || fail "the old report is lost"
}

replaces_old_reports() {
	seq 100000 | tee "$tmp/json" >"$tmp/tap"
	conform 0 straight --filter pz.query --json "$tmp/json" --tap "$tmp/tap" --html /dev/null &&
		jq -e '.passed == 1' "$tmp/json" >/dev/null && prove --exec cat "$tmp/tap" &>"$tmp/prove.log" && ! grep -qx 1 "$tmp/tap"
}

declines_report() {
	conform 0 straight --list --json "$tmp/unwritten" && printed err 'no case runs, so no report goes to .*unwritten'
}

warns_of_idle_options() {
	conform 0 straight --filter pz.query --port 7 --fail-on-known-pass --json "$tmp/first" --json "$tmp/second" &&
		printed err 'port does nothing' 'known-pass does nothing' 'none goes to .*first' &&
		conform 0 straight --filter pz.query --compare "$tmp/second" "$tmp/second" && printed err 'whatever --filter'
}

warns_of_few_descriptors() {
	(ulimit -n 100 && conform 0 straight --filter pz.query) && printed err 'raise ulimit -n from 100'
}

own_network
use_soft dapple-tcp
for name in straight pz_query_omits_ia "pz_query_omits_ia $awkward" lmr_output_must_not_be_null \
	evd_wait_never_times_out cr_accept_refused pz_query_complains read_leniency_undeclared; do
	name=${name//\\/\\\\}
	echo "\"${name//\"/\\\"}\" u2.0 threadsafe default $BUILD/.libs/libtest-mutant.so mutant.2.0 \"lo shm=off\""
done >"$tmp/dat.conf"

expectations() {
	conform 0 straight --filter ia.as_expected --expect DAPPLE_STRICT=FALSE,address=127.0.0.1,zb_supported=1,ep.max_recv_iov=4 &&
		last_line '1 passed, 0 failed, 0 skipped' &&
		conform 1 straight --filter ia.as_expected --expect DAPPLE_STRICT=TRUE && printed out 'actual: +FALSE' &&
		conform 1 straight --filter ia.as_expected --expect ep.max_recv_dtos=1 && printed out 'actual: +256' &&
		conform 1 straight --filter ia.as_expected --expect address=::1,zb_supported=1,ep.max_recv_iov=9 &&
		printed out 'check: +address, ep.max_recv_iov$' 'expected: +::1, 9$' 'actual: +127.0.0.1, 4$' '^ +1  address, ep.max_recv_iov: N, 4 ' &&
		conform 1 straight --filter ia.as_expected --expect "$(seq -s, -f 'no_such_attribute_%g=1' 300)" &&
		printed out 'check: .*, no_such_attribute_20, and 280 more$' 'expected: (1, ){19}1$' &&
		conform 1 straight --level required --filter pz.query --expect $'NO SUCH=\xe9' &&
		printed out "rerun: .* --expect [$]'NO SUCH=.xe9'"
}

# Over TCP a stopped target serves nothing.
rerun_keeps_claims() {
	conform 1 straight --filter lmr.served_while_stopped.sealed_file --one-sided --peer-timeout 7 --send-window 65536 --timeout-scale 0.2 &&
		printed out 'rerun: .* --one-sided --peer-timeout 7 --send-window 65536 '
}

# between 'SERVER_IA OPTION...' STATUS CLIENT_IA OPTION...
between() {
	local server status
	read -ra server <<<"$1"
	start server soft env DAT_OVERRIDE="$tmp/dat.conf" "$prefix/bin/datconform" --server -P "${server[@]}"
	await server '^Waiting for a client' || return
	conform "${@:2}" --client 127.0.0.1
	status=$?
	wait "${pid_of[server]}"
	unset 'pid_of[server]'
	return "$status"
}

# claims STATUS SERVER_WINDOW CLIENT_WINDOW. The provider's is 1048576.
claims() {
	between "straight ${2:+--send-window $2}" "$1" straight --send-window "$3" --filter backlog.window.alone --timeout-scale 0.2
}

# The first case is about the caller, and the second about the target.
each_end_has_its_departures() {
	local cases=read.empty_remote,read.beyond_target end
	between straight 1 read_leniency_undeclared --filter "$cases" || return
	for end in out server; do
		printed "$end" '^FAIL read.empty_remote' '^SKIP read.beyond_target: departure' || return
	done
	between read_leniency_undeclared 1 straight --filter "$cases" || return
	for end in out server; do
		printed "$end" '^SKIP read.empty_remote: departure' '^FAIL read.beyond_target' || return
	done
}

each_end_has_its_claims() {
	claims 0 '' 1048576 && printed out 'give --send-window to both ends' '^claims: --send-window 1048576$' &&
		claims 1 65536 1048576 && printed server 'at the client --send-window 65536 --filter backlog.window.alone' &&
		claims 1 1048576 65536
}

unopenable_entries() {
	conform 1 straight --filter ia.after_failed_opens --unopenable straight && printed out 'check: +the open of straight' &&
		conform 1 straight --filter ia.after_failed_opens --unopenable typo && printed out 'there is none named typo'
}

check failure-story failure_story
check providers-output providers_output
check crash crash_fails_alone
check hang hang_fails_alone
check known-failures known_failures
check known-pass-counted known_pass_is_counted_once
check known-pass known_pass_fails
check citations citations
check verdicts verdicts
check levels levels
check set-up-errors set_up_errors
check html html_report
check compare comparison
check repeat repeats_with_seeds
check reports reports
check expectations expectations
check unopenable-entries unopenable_entries
check rerun-keeps-claims rerun_keeps_claims
check claims-between-ends each_end_has_its_claims
check departures-between-ends each_end_has_its_departures
check bad-expectation cannot_run 'must be NAME=VALUE, not "x"' straight --expect a=b,x
check expectation-between-ends cannot_run 'with no --server or --client' straight --server --expect a=b
check seed-at-server cannot_run 'and --seed to the client' straight --server --seed 2
check unknown-ia cannot_run "cannot open and close IA 'absent'" absent
check unknown-case cannot_run "no case matches 'x'" straight --filter x
check all-taken-out cannot_run 'the filter leaves no case' straight --filter 'pz.*,!p*'
check unknown-level cannot_run "there is no level 'x'" straight --level required,x
check bad-number cannot_run 'needs a whole number' straight --repeat 0
check one-file-for-two-reports keeps_old_report 'is also another report' --junit "$tmp/./old"
check report-spares-dat-conf spares_dat_conf
check interrupt interrupt_keeps_old_report
check old-reports replaces_old_reports
check list-with-report declines_report
check report-spares-known-failures spares_known_failures
check idle-options warns_of_idle_options
check few-descriptors warns_of_few_descriptors
check bad-report keeps_old_report 'cannot write /absent/report' --html /absent/report
check no-server keeps_old_report 'connecting to 127.0.0.1' --client 127.0.0.1
finish
