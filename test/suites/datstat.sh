# shellcheck shell=bash
# datstat shows a running program, and explains the usual hangs, on both software links
# Packages: iproute2 jq util-linux

. test/scripts/datstat.sh

waiting_messages() {
	play soft no-receive && shows "$server" '.eps[0].messages_waiting == 3'
}

# Over TCP the stopped process is only a guess.
guess_hides_nothing() {
	play soft flood && explains "$client" no-progress 'do not complete' && kill -STOP "$server" || return
	shows "$client" '[.hints[].cause] == ["peer-stopped", "no-progress"]'
}

high_threshold() {
	play soft high-threshold && explains "$server" below-threshold 'waits for 4 events, and has only 3'
}

endings() {
	play soft ended || return
	shows "$client" ".endings[0] | .peer_pid == $server and .reason == \"this end disconnected gracefully\"" &&
		look "$server" && printed datstat "Ended .*, DISCONNECTED, peer .*pid $client.*: the peer disconnected"
}

rates() {
	play soft busy && look --json -i 1 -n 2 "$server" || return
	jq -se 'length == 2 and all(.[].ias[0]; .hints == [] and .eps[0].rates.messages > 0)' "$tmp/datstat.log" >/dev/null ||
		fail "a busy pair has hints, or no rate"
}

all_processes() {
	play soft idle && look && printed datstat "^Process $server .pair." "^Process $client .pair." &&
		never_printed datstat 'secret|key'
}

refuses() { # STATUS WORDS COMMAND...
	"${@:3}" &>"$tmp/datstat.log"
	[ $? = "$1" ] || fail "${*:3} did not exit with status $1" || return
	printed datstat "$2"
}

bad_arguments() {
	local datstat=$prefix/bin/datstat
	refuses 1 'has no Dapple IA open' "$datstat" $$ && refuses 1 'there is no process' "$datstat" 99999999 &&
		refuses 2 PID "$datstat" me && refuses 2 interval "$datstat" -i 0 && refuses 2 'at most one' "$datstat" 1 2
}

odd_name() {
	local ia=$'a\xff\xc2\x9bb'
	play soft idle && shows "$server" '.name | startswith("a")' && look "$server" || return
	LC_ALL=C never_printed datstat $'\xc2\x9b'
}

# The provider itself must refuse, whatever the asking program does.
bytes_for() { # COMMAND...
	# shellcheck disable=SC2016 # It is Perl.
	"$@" perl -MSocket -e '$SIG{PIPE} = "IGNORE"; socket(S, AF_UNIX, SOCK_STREAM, 0);
		connect(S, pack_sockaddr_un("\0$ARGV[0]")) or die; syswrite(S, "?"); print 0 + sysread(S, $_, 100)' \
		"$(grep -om1 "dapple/stat/[0-9]*/$server/.*" /proc/net/unix)"
}

other_user() {
	local other=(setpriv --reuid 4242 --regid 4242 --clear-groups)
	play soft idle || return
	[[ $(bytes_for env) == 100 && $(bytes_for "${other[@]}") == 0 ]] || fail "the IA does not answer its own user alone" || return
	cp -L "$prefix/bin/datstat" "$prefix/lib/libdat2.so.2" "$tmp" && chmod a+rx "$tmp" &&
		refuses 1 "another user's" "${other[@]}" env LD_LIBRARY_PATH="$tmp" "$tmp/datstat" "$server"
}

own_network
use_soft dapple-tcp
hangs tcp soft tcp
check tcp-waiting-messages waiting_messages
check guess-hides-nothing guess_hides_nothing
use_soft dapple-local
hangs local soft shm
check local-waiting-messages waiting_messages
check high-threshold high_threshold
check endings endings
check rates rates
check all-processes all_processes
check bad-arguments bad_arguments
check odd-name odd_name
if setpriv --reuid 4242 true 2>/dev/null; then check other-user other_user; else unavailable other-user "it needs root"; fi
finish
