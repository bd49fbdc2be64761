# shellcheck shell=bash
# Which address dapple-net takes on each layout of a host, and what a name in dat.conf may be
# Packages: iproute2 jq util-linux
# Timeout: 200

. test/scripts/dtest.sh
. test/scripts/datinfo.sh

# The server's host is the suite's namespace, with the way to the client at 'near'.
near6=2001:db8::1 far6=2001:db8::2 decoy=198.51.100.1 soft=libdapple-soft.so.2

# lay_out COMMAND...: ip(8)'s commands. 'cable NAME' makes an interface with a carrier.
lay_out() {
	local link
	for link in $(ip -br link | awk -F'[@ ]' '$1 != "lo" && $1 != "near" {print $1}'); do
		ip link delete "$link" 2>/dev/null
	done
	ip address flush dev near && ip route flush table main && ip -6 route flush exact ::/0 || return
	at_far_end ip address flush dev far scope global || return
	printf '%s\n' "$@" | sed -E 's/^cable (.*)/link add \1 up type veth peer name to-\1\nlink set to-\1 up/' | ip -batch - || return
	# The kernel reports a change of carrier late, unless it is asked about that link.
	for link in $(ip -br link | awk -F'[@ ]' '{print $1}'); do ip link show dev "$link" >/dev/null; done
}

# reaches SERVER CLIENT COMMAND...: with no parameter at either end.
reaches() {
	local address=$1 client=("$2/24")
	[[ $2 != *:* ]] || client=("$2/64" nodad)
	lay_out "${@:3}" && at_far_end ip address add dev far "${client[@]}" || return
	dtest_pair '^RDMA read: ' installed installed -B 2 && opened_at server "$1" && opened_at client "$2" &&
		never_printed server '^dapple\['
}

warns() { # PARAMETERS WORDS COMMAND...
	lay_out "${@:3}" && diagnoses_entry "$soft" "$1" 0 unreachable "unlikely to reach.*$2" 'Put the interface'
}

listens() { # OPTION STATUS
	lay_out 'cable eth0' "address add $decoy/24 dev eth0" "$usual" && at_far_end ip address add "$far/24" dev far || return
	soft_parameters="eth0 $1" start_dtest server soft
	await_listener || return
	at_far_end bash -c ": </dev/tcp/$near/45248" 2>/dev/null
	[ $? = "$2" ] || fail "connecting at the other address did not give status $2"
}

resolves() { # NAME ADDRESS
	entry it "$soft" "$1 0" >"$tmp/dat.conf"
	info 0 --json it && json_holds ".entries[0].address == \"$2\" and .entries[0].cause == null"
}

# A lookup that waited for the name server would take 20 s.
dead_entries() {
	local name wrapper=(timeout 10)
	for name in ens1f0 em1 p2p1 bond0.100 node7 node7.example; do
		entry "$name" "$soft" "$name 0"
	done >"$tmp/dat.conf"
	entry last "$soft" lo >>"$tmp/dat.conf"
	DAT_OVERRIDE=$tmp/dat.conf plain_dtest_pair timeout 10 "$dtest" -B 2 && printed server '^dtest server on last' || return
	info 1 ens1f0 && printed info 'the name server did not answer'
}

by_own_name() {
	local ia=dapple-local address=node1
	local -A network_of=()
	dtest_pair '^RDMA read: ' installed installed -B 2
}

etc_file() { # NAME LINE...
	printf '%s\n' "${@:2}" >"$tmp/$1" && mount --bind "$tmp/$1" "/etc/$1"
}

namespaces=(--mount)
need_own_network
if ! join_far_network client; then
	unavailable "all cases" "no veth pair can be made"
	finish
fi
use_soft dapple-net
usual="address add $near/24 dev near"
v4=(reaches "$near" "$far")
check one-interface "${v4[@]}" "$usual"
check default-route "${v4[@]}" 'link add eth0 index 2000 up type veth peer name to-eth0' 'link set to-eth0 up' \
	"address add $decoy/24 dev eth0" "$usual" "route add default via $far"
check second-subnet "${v4[@]}" "address add $decoy/24 dev near" "$usual" "route add default via $far"
check source-of-route "${v4[@]}" 'address add 192.0.2.9/24 dev near' "$usual" "route add default via $far src $near"
check management-link "${v4[@]}" 'address add 169.254.7.2/24 dev near' "$usual"
check routed-management-link "${v4[@]}" 'cable usb0' 'address add 169.254.7.2/24 dev usb0' 'route add default via 169.254.7.1' "$usual"
check routed-without-carrier "${v4[@]}" 'link add eth0 up type veth peer name unplugged' "address add $decoy/24 dev eth0" \
	'route add default dev eth0' "$usual"
if ip link add br0 type bridge 2>/dev/null; then
	bridged=('link add br0 up type bridge' 'link set near master br0' "address add $near/24 dev br0")
	check bridge "${v4[@]}" "${bridged[@]}"
	check bridge-beside-containers "${v4[@]}" 'cable docker0' "address add $decoy/24 dev docker0" "${bridged[@]}"
else
	skip bridge "this kernel makes no bridge"
fi
if has_ipv6; then
	v6=(reaches "$near6" "$far6" "address add $near6/64 dev near nodad")
	check ipv6-only "${v6[@]}" "route add ::/0 via $far6"
	check ipv6-beside-management-link "${v6[@]}" 'cable usb0' 'address add 169.254.7.2/24 dev usb0'
	check both-families "${v4[@]}" "address add $near6/64 dev near nodad" "route add ::/0 via $far6" "$usual"
else
	skip ipv6 "this kernel has no IPv6"
fi
check no-address warns '' 'no interface that leads to them' 'link set near up'
check only-link-local warns '' link-local 'address add 169.254.7.2/24 dev near'
check no-carrier warns eth0 'no carrier' 'link add eth0 up type veth peer name unplugged' "address add $decoy/24 dev eth0"
check listen-own listens '' 1
check listen-all listens listen=all 0

lay_out "$usual" 'link property add dev near altname enp1s0' "address add $decoy/24 dev near label near:1"
etc_file hosts '127.0.0.1 localhost' '127.0.1.1 node1' "$near node1_ib en01 ib0 mlx5_0"
etc_file resolv.conf 'nameserver 127.0.0.99'
# shellcheck disable=SC2016 # It is Perl.
perl -MSocket -e 'socket(S, AF_INET, SOCK_DGRAM, 0); bind(S, pack_sockaddr_in(53, inet_aton("127.0.0.99"))) or die;
	sleep 1 while kill 0, $ARGV[0]' $$ &
for name in node1_ib en01 ib0 mlx5_0 enp1s0; do
	check "name-$name" resolves $name "$near"
done
check name-label resolves near:1 "$decoy"
check name-on-loopback diagnoses_entry "$soft" node1 0 unreachable 'stands for a loopback address' 'Put the interface'
check dead-entries dead_entries
check by-own-name by_own_name
finish
