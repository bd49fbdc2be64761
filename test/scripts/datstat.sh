# shellcheck shell=bash
# What the suites of datstat and of the logs share. The stories are those of test/hosts/pair.c.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

pair=$BUILD/test/hosts/pair

# play STACK STORY: sets $server and $client to the pids of a pair that has got to its hang.
play() {
	start pair "$1" "$pair" "$ia" "$2"
	await pair '^server ' && await pair '^client ' || return
	server=$(sed -n 's/^server //p' "$tmp/pair.log") client=$(sed -n 's/^client //p' "$tmp/pair.log")
}

look() { # ARGUMENT...
	"$prefix/bin/datstat" "$@" &>"$tmp/datstat.log" || fail "datstat $* exited with status $?"
}

# shows PID JQ_CONDITION: about that process's IA. What was posted may still be on its way at first.
shows() {
	local _
	for _ in 1 2 3 4 5; do
		look --json "$1" || return
		! jq -e ".ias | length == 1 and (.[0] | $2)" "$tmp/datstat.log" >/dev/null || return 0
	done
	fail "it is not so that $2"
}

# explains PID CAUSE WORDS: both to programs and to people.
explains() {
	shows "$1" "any(.hints[]; .cause == \"$2\")" && look "$1" && printed datstat "^  => .*$3"
}

no_receive() { # STACK
	play "$1" no-receive && explains "$server" no-receive 'no receive is posted'
}

stopped_peer() { # STACK
	play "$1" idle && kill -STOP "$client" || return
	explains "$server" peer-stopped "process $client.* is stopped" && explains "$client" stopped 'kill -CONT'
}

wrong_evd() { # STACK
	play "$1" wrong-evd && explains "$server" not-emptied 'nobody takes its events, of which it holds 3'
}

counts() { # STACK CARRIER
	play "$1" idle || return
	shows "$server" ".name == \"$ia\" and .regions == 1 and .registered_bytes == 4096 and .hints == [] and
		(.listeners | length) == 1 and any(.evds[]; .kinds == \"dto\" and .threshold == 1) and
		(.eps[0] | .state == \"DAT_EP_STATE_CONNECTED\" and .carrier == \"$2\" and .receives_posted == 6 and
			.receives_completed == 3 and .bytes_received == 300 and .requests_posted == 0)" || return
	shows "$client" '.eps[0] | .requests_posted == 3 and .requests_completed == 3 and .bytes_sent == 300'
}

# Each handle that an object shows is that of an EVD of the right kind.
links() { # STACK
	play "$1" idle || return
	# shellcheck disable=SC2016 # It is jq.
	shows "$server" '(.evds | map({(.handle): .}) | add) as $evd | $evd[.listeners[0].evd].length == 8 and
		(.eps[0] | .srq == null and .request_evd == .receive_evd and ($evd[.receive_evd] | .kinds == "dto" and .length == 16))'
}

hangs() { # NAME STACK CARRIER
	check "$1-counts" counts "$2" "$3"
	check "$1-links" links "$2"
	check "$1-no-receive" no_receive "$2"
	check "$1-stopped-peer" stopped_peer "$2"
	check "$1-wrong-evd" wrong_evd "$2"
}

# tell STACK STORY VARIABLE...: a story that ends by itself.
tell() {
	start pair "$1" env "${@:3}" "$pair" "$ia" "$2"
	ended pair 0
}

lines_like() { # COUNT PATTERN
	local count
	count=$(grep -Ec -- "$2" "$tmp/pair.log")
	[ "$count" = "$1" ] || fail "$count lines, not $1, are like '$2'"
}

traces() { # STACK
	tell "$1" finish DAPPLE_LOG=trace && never_printed pair secret || return
	lines_like 3 'posts DAT_DTO_SEND: 100 bytes' && lines_like 3 'posts DAT_DTO_RECEIVE: 100 bytes' &&
		lines_like 6 'completes .*: 100 bytes, cookie 0x[123], DAT_DTO_SUCCESS' &&
		lines_like 2 'to DAT_EP_STATE_CONNECTED$' && lines_like 2 'to DAT_EP_STATE_DISCONNECTED$'
}
