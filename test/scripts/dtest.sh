# shellcheck shell=bash
# What the suites of our dtest share.
# shellcheck source=test/stock/stock.sh
. test/stock/stock.sh

dtest=$prefix/bin/dtest

# start_dtest ROLE ours|dapl OPTION...: our dtest on our libraries, or Debian's on DAPL's.
start_dtest() {
	local program=$dtest role=(-s)
	[ "$2" = ours ] || program=/usr/bin/dtest
	[ "$1" = server ] || role=(-h "$address")
	start "$1" "$2" "$program" -P "$ia" "${role[@]}" "${@:3}"
}

dtest_passed() { # ROLE ours|dapl
	if [ "$2" = ours ]; then
		ended "$1" 0 && printed "$1" PASSED && never_printed "$1" '\<FAILED\>'
	else
		stock_passed "$1" 'Test Complete. PASSED'
	fi
}

dtest_pair() { # SERVER CLIENT OPTION...
	start_dtest server "$1" "${@:3}"
	await_listener || return
	start_dtest client "$2" "${@:3}"
	dtest_passed client "$2" && dtest_passed server "$1"
}

# dtest_modes SERVER CLIENT OPTION...: a case for each mode.
dtest_modes() {
	local name=$1-server-$2-client
	[ "$1" != "$2" ] || name=mode
	check "$name-default" dtest_pair "$@"
	check "$name-poll" dtest_pair "$@" -p
	check "$name-cno" dtest_pair "$@" -c
	check "$name-write-immed" dtest_pair "$@" -w
	# Debian's -W resets the options before it.
	check "$name-write-only" dtest_pair "$1" "$2" -W "${@:3}"
	check "$name-one-way" dtest_pair "$@" -u
	check "$name-burst-0" dtest_pair "$@" -B 0
}

killed_server() {
	start_dtest server ours --seconds 0
	await_listener || return
	start_dtest client ours --seconds 0
	await client 'MARKER' || return
	kill_abruptly server
	ended client 1 && printed client 'ASYNC EVD' 'RECEIVE EVD' 'REQUEST EVD' FAILED &&
		never_printed client '\<PASSED\>'
}
