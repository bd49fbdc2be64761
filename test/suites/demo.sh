# shellcheck shell=bash
# ./run demo, built without rdma-core: plainly, with stale settings, and with its port in use
# Packages: binutils iproute2
# Variant: demo
# Timeout: 200

. test/scripts/dtest.sh

demo() { # PATTERN...
	(ulimit -l 64 && exec ./run demo) >"$tmp/demo.log" 2>&1 || fail "it exited with status $?" || return
	printed demo '^server: .* bytes verified' '^client: .* bytes verified' \
		'^The demo PASSED on dapple-(local|verbs)' "$@"
}

stale_settings() {
	echo 'dapple-local u2.0 nonthreadsafe default /gone.so dapple.2.0 "" ""' |
		tee "$tmp/stale.conf" >"$prefix/etc/dat.conf"
	DAT_OVERRIDE=$tmp/stale.conf demo
}

port_in_use() {
	start_dtest server installed
	await_listener && demo '^Port 15828 or its qualifier is in use' || return
	never_printed server '^Connected'
}

without_verbs() {
	local found
	found=$(find "$prefix" -name '*verbs*')
	[ -z "$found" ] || fail "it installed $found" || return
	readelf -dW --dyn-syms "$prefix"/bin/* "$prefix"/lib/*.so >"$tmp/linked" ||
		fail "readelf failed" || return
	! found=$(grep -E 'libibverbs|librdmacm|UND (ibv|rdma)_' "$tmp/linked") || fail "it links $found"
}

own_network
use_soft dapple-local
check without-verbs without_verbs
check plain demo
check stale-settings stale_settings
check port-in-use port_in_use
finish
