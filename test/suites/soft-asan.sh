# shellcheck shell=bash
# datconform, the faults and Debian's programs under ASan and UBSan, built without rdma-core
# Packages: binutils dapl2-utils iproute2
# Variant: asan
# Timeout: 600

. test/scripts/sanitizers.sh

without_verbs() {
	local found
	found=$(find "$prefix" -name '*verbs*')
	[ -z "$found" ] || fail "it installed $found" || return
	readelf -dW --dyn-syms "$prefix"/bin/* "$prefix"/lib/*.so >"$tmp/linked" ||
		fail "readelf failed" || return
	! found=$(grep -E 'libibverbs|librdmacm|UND (ibv|rdma)_' "$tmp/linked") || fail "it links $found"
}

own_network
check without-verbs without_verbs
sanitized_tests asan
finish
