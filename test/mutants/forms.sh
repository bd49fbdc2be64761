# shellcheck shell=bash
# The forms of the software provider, and the hosts, on which datconform judges a mutant.
# shellcheck source=test/mutants/survivors.sh
. test/mutants/survivors.sh
# shellcheck source=test/scripts/layouts.sh
. test/scripts/layouts.sh

offers=DAPPLE_LATE_RECEIVE=TRUE,DAPPLE_WRITE_PLACED=TRUE,DAPPLE_INVALIDATE=TRUE,DAPPLE_SRQ_GROWTH=TRUE
offers+=,DAT_IB_IMMED_DATA=TRUE,DAT_IB_FETCH_AND_ADD=TRUE,DAT_COUNTERS=TRUE
offers+=,zb_supported=1,rmr_scope_supported=2,srq_ep_pz_difference_supported=1,ep.max_recv_dtos=256,ep.max_request_dtos=256
offers+=,ep.max_recv_iov=4,ep.max_request_iov=4,ep.max_rdma_read_in=8,ep.max_rdma_read_out=8
offers+=,ep.max_rdma_read_iov=4,ep.max_rdma_write_iov=4
bad_parameters=('lo colour=red' 'lo shm=maybe' 'lo spin_us=' 'lo spin_us=1x' 'lo spin_us=1000001' 'lo peer_timeout=2'
	'lo spin_us=99999999999999999999' 'lo 256' 'lo -1' 'lo x' 'lo 1 1' "$(printf 'x%.0s' {1..300})" ens9 node2 "$far" near:9)

# form PARAMETERS OPTION...: all cases, unless an option narrows them.
form() {
	local nowhere=203.0.113.1 strict=FALSE filter=(--filter '*,!*.64m')
	[[ $1 != ::* ]] || nowhere=2001:db8:9::1
	[[ ${1,,} != *strict=on* ]] || strict=TRUE
	[[ " $* " != *' --filter '* ]] || filter=()
	passes "$library" "$1" "${wrapper[@]}" "$prefix/bin/datconform" --jobs 12 "${filter[@]}" --unreachable "$nowhere" --send-window 1048576 \
		--expect "$offers,DAPPLE_STRICT=$strict${address:+,address=$address}" "${@:2}"
}

under() { # COMMAND FORM...
	local wrapper
	read -ra wrapper <<<"$1"
	"${@:2}"
}

has_address() { # PARAMETERS ADDRESS
	[ -n "$has_failed" ] || address=$2 form "$1" --filter 'ia.as_expected,ia.address,connect.to_self,process.close_returns.descriptors' || has_failed=yes
}

has_address_in() { # NAME ADDRESS COMMAND...
	[ -n "$has_failed" ] || lay_out "${@:3}"
	has_address '' "$2"
}

# Layouts in which no other host reaches the address, so that only the choice is checked.
closed_layouts() {
	local guest unplugged=('link add eth0 up type veth peer name unplugged' "address add $decoy/24 dev eth0")
	for guest in cni0 cali12 cilium_host kube-ipvs0 tunl9 flannel.1 podman0 virbr0 lxcbr0 lxdbr0; do
		has_address_in guests 127.0.0.1 "cable $guest" "address add $decoy/24 dev $guest"
	done
	has_address_in routed-guests "$decoy" "$usual" 'cable docker0' "address add $decoy/24 dev docker0" 'route add default dev docker0'
	has_address_in routed-loopback "$decoy" "$usual" "address add $decoy/32 dev lo" "route add default via $far src $decoy"
	has_address_in unrouted-loopback 127.0.0.1 "address add $decoy/32 dev lo"
	has_address_in only-link-local 169.254.7.2 'address add 169.254.7.2/24 dev near'
	has_address_in link-local-or-no-carrier "$decoy" 'address add 169.254.7.2/24 dev near' "${unplugged[@]}"
	has_ipv6 || return 0
	has_address_in only-ipv6-link-local 127.0.0.1 'address add fe80::7/64 dev near nodad'
	has_address_in ipv6-or-no-carrier "$near6" "address add $near6/64 dev near nodad" "${unplugged[@]}"
	# A temporary address would expire under a server.
	lay_out 'cable eth0'
	echo 2 >/proc/sys/net/ipv6/conf/eth0/use_tempaddr && echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
	ip address add "$near6/64" dev eth0 nodad mngtmpaddr && ip route add ::/0 via "$far6"
	has_address '' "$near6"
}

addresses() {
	local has_failed=
	each_layout has_address_in
	closed_layouts
	each_name has_address
	lay_out 'cable docker0' "address add $decoy/24 dev docker0" 'link add eth0 type veth peer name to-eth0' "address add $near/24 dev eth0"
	has_address '' 127.0.0.1
	has_address localhost 127.0.0.1
	has_address node1 127.0.1.1
	lay_out
	[ -z "$has_failed" ]
}

entries() {
	local i others names=()
	for i in "${!bad_parameters[@]}"; do
		others+=$(conf_line "bad$i" "$library" "${bad_parameters[i]}")$'\n'
		names+=("bad$i")
	done
	# The registry falls back on the next entry of a name.
	others+=$(conf_line mutant "$library" ens9)
	form 'lo 255 spin_us=0xf4240 peer_timeout=3 STRICT=ON' --filter 'ia.a*' --unopenable "$(IFS=,; echo "${names[*]}")" &&
		form 'lo 0 spin_us=0 listen=all' --filter 'ia.as_expected,psp.*,csp.*'
}

silent_host() {
	lay_out "$usual" "neighbour add $far lladdr 02:00:00:00:00:77 dev near"
	form near --filter connect.silent_host --unreachable "$far"
	local status=$?
	lay_out
	return $status
}

# Ethernet's frames and small socket buffers, so that the kernel takes and gives frames in parts.
narrow_tcp() {
	local settings=/proc/sys/net/ipv4 status usual_send usual_receive
	usual_send=$(<$settings/tcp_wmem) usual_receive=$(<$settings/tcp_rmem)
	ip link set lo mtu 1500
	echo 4096 16384 16384 >$settings/tcp_wmem
	echo 4096 32768 32768 >$settings/tcp_rmem
	form 'lo shm=off crc=on' --filter 'model.*,stream.*,!*.crowd*,pause.*,failure.*,outcome.[hinrs]*,transfer.size.*,!*.64m'
	status=$?
	echo "$usual_send" >$settings/tcp_wmem
	echo "$usual_receive" >$settings/tcp_rmem
	ip link set lo mtu 65536
	return $status
}

ipv6() { form ::1 --filter 'connect.*,csp.*,ep.q*,psp.*,cr.*' && form '::1 shm=off' --filter 'connect.*,csp.*,ep.q*,psp.*,cr.*'; }
local_link() { form lo --one-sided; }
ring() { form 'lo shm=ring strict=on'; }
direct() { form 'lo shm=direct' --one-sided --filter 'transfer.[egls]*,!*.64m,model.*,protection.used*,write*,pause.target*'; }
mapped() { form lo --mapped --one-sided --filter '*'; }
tcp() { form 'lo shm=off'; }
strict_tcp() { form 'lo shm=off crc=on strict=on'; }
unprivileged() { under 'setpriv --bounding-set=-net_admin --inh-caps=-net_admin' form 'lo shm=off' --filter 'pause.sender*,stall.sender*'; }
traced() { under 'env DAPPLE_LOG=trace' form lo --filter 'evd.*,rmr.*,srq.*,send.*,argument.*,lmr.local_read*'; }
confined() { under "$BUILD/test/confine/no-cross-memory" form lo --filter 'transfer.*,!*.64m,model.*,pause.only*'; }
linux_3_17() { under "$BUILD/test/confine/old-kernel 3.17" form lo --filter 'lmr.*,atomic.*'; }
linux_6_1() { under "$BUILD/test/confine/old-kernel 6.1" form lo --one-sided --filter 'lmr.*,atomic.*,*leak_nothing'; }
small_stacks() { under 'prlimit --stack=262144' form lo --filter 'cno.agent*'; }
own_users() { under 'unshare --map-root-user' form lo --one-sided --filter 'lmr.served_while_stopped.sealed_file'; }
watched() { while_watched form lo --filter "$watched_cases" --jobs 1; }

impatient_tcp() { form 'lo shm=off peer_timeout=4' --filter 'network.*' --peer-timeout 4; }

# It finds a provider by name alone, and starts it anew whenever an entry is opened again.
dapls_registry() {
	local others
	others=$(conf_line other "$library" 'lo colour=red')
	under "env LD_LIBRARY_PATH=/usr/lib/$HOSTTYPE-linux-gnu" form lo --filter 'ia.a*,ia.open*,ia.reopen,ia.same*,argument.invalid.ia_*' --unopenable other
}

# The first release sends no notices. It knows less than this one, so only these cases suit it.
with_first_release() {
	local chosen='connect.passive*,cr.reject,disconnect.*,failure.names*,flags.fence*,model.duplex.*,private_data.*'
	chosen+=',atomic.result.*,protection.remote.*,recv.too_short,send.*,stream.backlog.*,stream.then*,transfer.gather.*'
	chosen+=',outcome.drains_cross,outcome.nothing_lost.*.disconnect,pause.burst,stream.passes_backlog,write_immed.*'
	with_peer "$PREVIOUS/lib/libdapple-soft.so.2" 'lo shm=off crc=on' "$chosen"
}

# A mistake that both ends make may cancel out.
with_unmutated() {
	with_peer "$lib/libdapple-soft.so.2" 'lo shm=off crc=on' 'atomic.result.*,private_data.*,psp.qualifier.*,transfer.every*,transfer.gather.*,invalidate.*,flags.solicited*'
}

# With no instruction for the CRC.
old_processor() {
	under 'qemu-x86_64 -cpu qemu64' with_peer "$lib/libdapple-soft.so.2" 'lo shm=off crc=on' transfer.every_small_size.send
}

# A file outside the carriers and the engine meets these too, whatever else suits it.
short_forms='entries ipv6 silent_host traced watched small_stacks own_users linux_3_17 dapls_registry'

# The forms that run a file most, or all of them.
forms_for() { # [SOURCE]
	case ${1:-all} in
	all) echo entries addresses silent_host ipv6 traced confined linux_3_17 linux_6_1 watched small_stacks own_users \
		local_link ring direct mapped tcp strict_tcp narrow_tcp unprivileged impatient_tcp dapls_registry with_first_release with_unmutated old_processor ;;
	*/linger.c | */link.c | */socket.c) echo strict_tcp unprivileged narrow_tcp local_link mapped with_first_release impatient_tcp ;;
	*/life.c) echo local_link strict_tcp mapped with_first_release impatient_tcp ;;
	*/silence.c) echo impatient_tcp strict_tcp ;;
	*/crc32c.c) echo with_unmutated old_processor strict_tcp ;;
	*/wire.c) echo with_unmutated strict_tcp with_first_release tcp ;;
	*/tcp/handshake.c) echo strict_tcp silent_host ipv6 with_first_release with_unmutated impatient_tcp tcp ;;
	*/tcp/*) echo strict_tcp narrow_tcp with_first_release impatient_tcp tcp ;;
	*/tasks.c | */shm/direct.c | */shm/rendezvous.c | */shm/put.c) echo local_link mapped direct confined ring ;;
	*/shm/handshake.c) echo mapped ipv6 ;;
	*/shm/*) echo local_link mapped ring ;;
	*/parameters.c | */resolver.c | */interface.c | */route.c) echo entries addresses ipv6 ;;
	*/address*.c) echo ipv6 entries addresses local_link strict_tcp ;;
	*/mapping.c | */maps.c | */backing.c | */files.c) echo linux_6_1 linux_3_17 mapped local_link tcp ;;
	*/observer.c | */snapshot.c) echo watched local_link ;;
	*/trace.c) echo traced local_link ;;
	*/provider.c) echo dapls_registry entries local_link strict_tcp ;;
	*/core/ep.c | */core/ia.c | */core/lmr.c) echo mapped strict_tcp ;;
	*/core/*) echo local_link strict_tcp ;;
	*/engine/* | */os/*) echo local_link strict_tcp mapped ;;
	*) echo local_link strict_tcp mapped narrow_tcp with_first_release ;;
	esac
}

conforms() { # FOLDER [SOURCE]
	local library=$1/soft.so name names address='' wrapper=()
	names=$(forms_for "${2:-}")
	for name in $short_forms; do
		[[ ${2:-} == */@(tcp|shm|engine)/* || " $names " == *" $name "* ]] || names+=" $name"
	done
	for name in $names; do
		at_second_try "$name" || return
	done
}
