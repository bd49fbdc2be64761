# shellcheck shell=bash
# Which address dapple-net takes on each layout of a host, and what a name in dat.conf may be
# Packages: iproute2 jq util-linux
# Timeout: 200

. test/scripts/dtest.sh
. test/scripts/datinfo.sh
. test/scripts/layouts.sh

soft=libdapple-soft.so.2

# reaches ADDRESS COMMAND...: with no parameter at either end.
reaches() {
	local address=$1 client=("$far/24")
	[[ $1 != *:* ]] || client=("$far6/64" nodad)
	lay_out "${@:2}" && at_far_end ip address add dev far "${client[@]}" || return
	dtest_pair '^RDMA read: ' installed installed -B 2 && opened_at server "$1" && opened_at client "${client[0]%/*}" &&
		never_printed server '^dapple\['
}

check_layout() { # NAME ADDRESS COMMAND...
	check "$1" reaches "${@:2}"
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

check_name() { # NAME ADDRESS
	check "name-$1" resolves "$@"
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

unopenable() {
	{ entry it "$soft" lo && entry absent "$soft" node2 && entry bad "$soft" 'lo shm=maybe'; } >"$tmp/dat.conf"
	DAT_OVERRIDE=$tmp/dat.conf "$bin/datconform" -P it --filter ia.after_failed_opens --unopenable absent,bad &>"$tmp/conform.log" &&
		printed conform '^1 passed'
}

by_own_name() {
	local ia=dapple-local address=node1
	local -A network_of=()
	dtest_pair '^RDMA read: ' installed installed -B 2
}

need_own_network
if ! join_far_network client; then
	unavailable "all cases" "no veth pair can be made"
	finish
fi
use_soft dapple-net
each_layout check_layout
check no-address warns '' 'no interface that leads to them' 'link set near up'
check only-link-local warns '' link-local 'address add 169.254.7.2/24 dev near'
check no-carrier warns eth0 'no carrier' 'link add eth0 up type veth peer name unplugged' "address add $decoy/24 dev eth0"
check listen-own listens '' 1
check listen-all listens listen=all 0

name_hosts
# shellcheck disable=SC2016 # It is Perl.
perl -MSocket -e 'socket(S, AF_INET, SOCK_DGRAM, 0); bind(S, pack_sockaddr_in(53, inet_aton("127.0.0.99"))) or die;
	sleep 1 while kill 0, $ARGV[0]' $$ &
each_name check_name
check name-on-loopback diagnoses_entry "$soft" node1 0 unreachable 'stands for a loopback address' 'Put the interface'
check dead-entries dead_entries
check unopenable unopenable
check by-own-name by_own_name
finish
