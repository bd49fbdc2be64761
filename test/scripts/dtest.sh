# shellcheck shell=bash
# What the suites of our dtest share.
# shellcheck source=test/stock/stock.sh
. test/stock/stock.sh

dtest=$bin/dtest

# start_dtest ROLE STACK OPTION...: Debian's dtest on the stack dapl, and ours on the others.
start_dtest() {
	local program=$dtest role=(-s)
	[ "$2" != dapl ] || program=/usr/bin/dtest
	[ "$1" = server ] || role=(-h "$address")
	start "$1" "$2" "$program" -P "$ia" "${role[@]}" "${@:3}"
}

dtest_passed() { # ROLE STACK PATTERN
	if [ "$2" = dapl ]; then
		stock_passed "$1" 'Test Complete. PASSED'
	else
		ended "$1" 0 && printed "$1" 'Test Complete. PASSED' "$3"
	fi
}

opened_at() { # ROLE ADDRESS
	printed "$1" "^dtest $1 on $ia, address $2\$"
}

# dtest_pair PATTERN SERVER_STACK CLIENT_STACK OPTION...: our dtest must print the pattern, which
# shows that it did the work of its mode.
dtest_pair() {
	start_dtest server "$2" "${@:4}"
	await_listener || return
	start_dtest client "$3" "${@:4}"
	dtest_passed client "$3" "$1" && dtest_passed server "$2" "$1" || return
	[[ $2 == dapl || $3 == dapl ]] || printed server '^[1-9][0-9]* bytes verified'
}

# dtest_modes SERVER_STACK CLIENT_STACK OPTION...: a case for each mode.
dtest_modes() {
	local name=$1-server-$2-client messages='^Message ping-pong: ' immediate='^RDMA write with immediate data: '
	[ "$1" != "$2" ] || name=mode
	[ "$kind" != iwarp ] || immediate+='|^Immediate data is skipped'
	check "$name-default" dtest_pair "$messages" "$@"
	check "$name-poll" dtest_pair "$messages" "$@" -p
	check "$name-cno" dtest_pair "$messages" "$@" -c
	check "$name-write-immed" dtest_pair "$immediate" "$@" -w
	# Debian's -W resets the options before it.
	check "$name-write-pingpong" dtest_pair '^RDMA write ping-pong: ' "$1" "$2" -W "${@:3}"
	check "$name-one-way" dtest_pair ', one way' "$@" -u
	check "$name-burst-0" dtest_pair ', burst 0' "$@" -B 0
}

# plain_dtest_pair COMMAND...: a dtest that is on no stack of ours, such as an installed or emulated one.
plain_dtest_pair() {
	timeout 60 "$@" &>"$tmp/server.log" &
	timeout 60 "$@" -h 127.0.0.1 &>"$tmp/client.log" || { kill $!; fail "the client failed"; } || return
	wait $! || fail "the server failed" || return
	printed server '^[1-9][0-9]* bytes verified' 'Test Complete. PASSED' && printed client 'Test Complete. PASSED'
}

killed_server() { # [STACK]
	start_dtest server "${1:-ours}" --seconds 0
	await_listener || return
	start_dtest client "${1:-ours}" --seconds 0
	await client ' rounds, [1-9][0-9]* bytes verified' || return
	signal_program server KILL
	ended client 1 && printed client 'ASYNC EVD' 'RECEIVE EVD' 'REQUEST EVD' '[Ff]lushed|FLUSHED' \
		'Test Complete. FAILED'
}
