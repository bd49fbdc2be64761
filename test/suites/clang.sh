# shellcheck shell=bash
# A build by clang moves large transfers by cross-memory calls, none of which fails
# Packages: clang iproute2 strace
# Variant: clang

. test/scripts/dtest.sh

traced_pair() {
	local role traced=(strace -f --seccomp-bpf -e 'trace=process_vm_readv,process_vm_writev' -e verbose=none -o)
	start server installed "${traced[@]}" "$tmp/server.calls" "$dtest" -P "$ia" -b 1M -B 4
	await_listener || return
	start client installed "${traced[@]}" "$tmp/client.calls" "$dtest" -P "$ia" -b 1M -B 4 -h "$address"
	for role in client server; do
		dtest_passed "$role" installed 'bytes verified' || return
		grep -Eq ' = [0-9]{6,}$' "$tmp/$role.calls" || fail "the $role made no large cross-memory copy" || return
		! grep -m1 ' = -1 ' "$tmp/$role.calls" || fail "a call of the $role failed" || return
	done
}

own_network
use_soft dapple-local
check cross-memory-calls traced_pair
finish
