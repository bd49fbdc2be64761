# shellcheck shell=bash
# The layouts of a host's network, and the names in dat.conf, from which the software provider takes its address.
# The host is the caller's namespace after join_far_network, with the way to other hosts at 'near'.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

namespaces=(--mount)
near6=2001:db8::1 far6=2001:db8::2 decoy=198.51.100.1
usual="address add $near/24 dev near"

# lay_out COMMAND...: ip(8)'s commands. 'cable NAME' makes an interface with a carrier.
lay_out() {
	local link
	for link in $(ip -br link | awk -F'[@ ]' '$1 != "lo" && $1 != "near" {print $1}'); do
		ip link delete "$link" 2>/dev/null
	done
	ip address flush dev lo scope global && ip address flush dev near && ip route flush table main && ip -6 route flush exact ::/0 || return
	at_far_end ip address flush dev far scope global || return
	printf '%s\n' "$@" | sed -E 's/^cable (.*)/link add \1 up type veth peer name to-\1\nlink set to-\1 up/' | ip -batch - || return
	# The kernel reports a change of carrier late, unless it is asked about that link.
	for link in $(ip -br link | awk -F'[@ ]' '{print $1}'); do ip link show dev "$link" >/dev/null; done
}

# each_layout FUNCTION: calls it with a name, the address that an entry with no parameter gets, and lay_out's commands.
each_layout() {
	local bridged=('link add br0 up type bridge' 'link set near master br0' "address add $near/24 dev br0")
	local usual6="address add $near6/64 dev near nodad" managed=('cable usb0' 'address add 169.254.7.2/24 dev usb0')
	"$1" one-interface "$near" "$usual"
	"$1" default-route "$near" 'link add eth0 index 2000 up type veth peer name to-eth0' 'link set to-eth0 up' \
		"address add $decoy/24 dev eth0" "$usual" "route add default via $far"
	"$1" second-subnet "$near" "address add $decoy/24 dev near" "$usual" "route add default via $far"
	"$1" source-of-route "$near" 'address add 192.0.2.9/24 dev near' "$usual" "route add default via $far src $near"
	"$1" management-link "$near" 'address add 169.254.7.2/24 dev near' "$usual"
	"$1" routed-management-link "$near" "${managed[@]}" 'route add default via 169.254.7.1' "$usual"
	"$1" routed-without-carrier "$near" 'link add eth0 up type veth peer name unplugged' "address add $decoy/24 dev eth0" \
		'route add default dev eth0' "$usual"
	"$1" first-of-equals "$near" "$usual" "address add $decoy/24 dev near"
	"$1" alias-of-loopback "$near" "address add $decoy/32 dev lo" "$usual"
	if ip link add br0 type bridge 2>/dev/null; then
		"$1" bridge "$near" "${bridged[@]}"
		"$1" bridge-beside-containers "$near" 'cable docker0' "address add $decoy/24 dev docker0" "${bridged[@]}"
		! has_ipv6 || "$1" bridge-of-guests "$near6" 'link add br0 up type bridge' 'cable tap0' 'link set tap0 master br0' \
			"address add $decoy/24 dev br0" "$usual6"
		"$1" routed-bridge "$near" 'cable eth0' "address add $decoy/24 dev eth0" "${bridged[@]}" "route add default via $far"
	else
		skip bridge "this kernel makes no bridge"
	fi
	if has_ipv6; then
		"$1" ipv6-only "$near6" "$usual6" "route add ::/0 via $far6"
		"$1" ipv6-second-subnet "$near6" "$usual6" 'address add 2001:db8:7::1/64 dev near nodad' \
			"route add ::/0 via $far6 src $near6"
		"$1" ipv6-beside-management-link "$near6" "$usual6" "${managed[@]}"
		"$1" both-families "$near" "$usual6" "route add ::/0 via $far6" "$usual"
	else
		skip ipv6 "this kernel has no IPv6"
	fi
}

etc_file() { # NAME LINE...
	printf '%s\n' "${@:2}" >"$tmp/$1" && mount --bind "$tmp/$1" "/etc/$1"
}

# No query leaves the namespace, as its name server is on loopback.
name_hosts() {
	etc_file hosts '127.0.0.1 localhost' '127.0.1.1 node1' "$near node1_ib en01 ib0 mlx5_0" "$far node2" \
		"$near6 node1_v6 node1_both" "$near node1_both" "$far node1_many" "$near node1_many"
	export RESOLV_MULTI=on # Or glibc may give only a name's first line.
	etc_file resolv.conf 'nameserver 127.0.0.99'
}

# each_name FUNCTION: after name_hosts. Calls it with a name for dat.conf, and the address that this gives.
each_name() {
	local name
	lay_out "$usual" "address add $decoy/24 dev near label near:1"
	ip link property add dev near altname enp1s0 2>/dev/null # It stays from one layout to the next.
	for name in node1_ib en01 ib0 mlx5_0 enp1s0 near "$near"; do
		"$1" "$name" "$near"
	done
	"$1" near:1 "$decoy"
	"$1" 127.0.0.5 127.0.0.5
	"$1" node1_many "$near"
	has_ipv6 || return 0
	lay_out "$usual" "address add $near6/64 dev near nodad" 'cable eth6' 'address add fe80::7/64 dev eth6 nodad' \
		'address add 2001:db8:6::1/64 dev eth6 nodad'
	"$1" node1_both "$near"
	"$1" node1_v6 "$near6"
	"$1" "$near6" "$near6"
	"$1" eth6 2001:db8:6::1
}
