# shellcheck shell=bash

# Prints 'DEVICE PORT KIND INTERFACE ADDRESS' for each active RDMA port that has an IPv4 address.
# KIND is iwarp, or ib for InfiniBand and RoCE.
rdma_ports() {
	local port device kind interface address
	for port in /sys/class/infiniband/*/ports/*; do
		grep -qs ACTIVE "$port/state" || continue
		device=${port%/ports/*} kind=ib
		! grep -q RNIC "$device/node_type" || kind=iwarp
		# InfiniBand has no interface behind its GIDs, but an IPoIB one on the same adapter.
		for interface in "$(cat "$port/gid_attrs/ndevs/0" 2>/dev/null)" "$device"/device/net/*; do
			interface=${interface##*/}
			address=$(ip -4 -o addr show dev "$interface" 2>/dev/null | awk '{print $4; exit}')
			[ -n "$address" ] || continue
			echo "${device##*/} ${port##*/} $kind $interface ${address%/*}"
			break
		done
	done
}
