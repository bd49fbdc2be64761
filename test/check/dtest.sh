# shellcheck shell=bash
# Our dtest in each mode, and with its server killed, on dapple-tcp; then large on dapple-local

. test/scripts/dtest.sh

# What scripts for DAPL's dtest wait for, and the fields that they cut figures from.
classic_lines() {
	local figure='[0-9]+\.[0-9]+'
	start_dtest server soft -b 4096 -B 100
	await server waiting && await_listener || return
	start_dtest client soft -b 4096 -B 100 -t
	dtest_passed client soft "^[0-9]+: RDMA write .bi-direction.: .* 200 x 4096, $figure MB/sec" &&
		printed client '^[0-9]+ CONNECTED!' '^[0-9]+: DAPL Test Complete. PASSED' "^[0-9]+: TOTAL: +$figure usec" &&
		ended server 0 || return
	dtest_pair "RDMA write PingPong: .10 x 64. .* latency $figure us" soft soft -W -b 64 -B 10 || return
	"$dtest" -U &>"$tmp/usage.log"
	printed usage 'validate data'
}

own_network
use_soft dapple-tcp
dtest_modes soft soft
check all-sizes dtest_pair '^RDMA write ping-pong: ' soft soft -W -a -b 64K -B 3
check classic-lines classic_lines
check large dtest_pair '^RDMA read: ' soft soft -b 4M -B 4
check killed-server killed_server soft
use_soft dapple-local
check local-all-sizes dtest_pair '^RDMA write ping-pong: ' soft soft -W -a -b 64K -B 3
check local-large dtest_pair '^RDMA read: ' soft soft -b 4M -B 4
check local-killed-server killed_server soft
finish
