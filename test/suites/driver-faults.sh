# shellcheck shell=bash
# The verbs provider against the ways of real drivers (imitated), and its choice of a port
# Needs: guest
# Timeout: 400

. test/scripts/faults.sh

# chooses PARAMETERS DEVICE ADDRESS [SETTING...]
chooses() {
	local device=$1 port=
	start info ours env "${@:4}" "$prefix/bin/datinfo" "$ia"
	ended info 0 && printed info "^  Provider .* on $2\$" "^  Address +$3\$"
}

# A veth runs at 10 Gb/s, and the first interface at 1.
add_fast_port() {
	ip link add fast type veth peer name fast-peer && ip link set fast-peer up && ip link set fast up &&
		ip address add 2001:db8:7::1/64 dev fast nodad && rdma link add rxe-fast type rxe netdev fast
}

trap 'stop_all; rdma link delete rxe-fast; ip link delete fast; rm -rf "$tmp"' EXIT
driver_faults
CASES='' check fast-port add_fast_port
check port-with-only-ipv6 chooses rxe-fast rxe-fast 2001:db8:7::1
check port-with-ipv4-first chooses '' rxe0 "$RXE_ADDR"
ip address add 198.18.8.1/24 dev fast
check fastest-port chooses '' rxe-fast 198.18.8.1
preload=$BUILD/.libs/libtest-adapter.so \
	check infiniband-first chooses '' rxe0 "$RXE_ADDR" ADAPTER_DEVICE=rxe0 ADAPTER_ROWS=infiniband=1
finish
