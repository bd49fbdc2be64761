# shellcheck shell=bash
# The faults on Soft-RoCE and the kernel's iWARP; loss and delay on these and on dapple-tcp
# Needs: guest
# Packages: util-linux
# Timeout: 900

. test/scripts/faults.sh

export FAULTS_CYCLES=${FAULTS_CYCLES:-10} FAULTS_CLIENTS=${FAULTS_CLIENTS:-30}
in_turn=(--timeout-scale 10)
lossy='netem delay 2ms 1ms loss 2% reorder 5%'

# TCP between two addresses of one host goes by loopback.
through_loopback() { # STACK FILTER NETEM
	echo "== $1 $ia ${device:-}, $3"
	FAULTS_CUT="tc qdisc add dev lo root $3" FAULTS_MEND='tc qdisc delete dev lo root' faults "$1" "$2" "${in_turn[@]}"
}

# The deletion waits until the device has been closed.
delete_device() { # KIND INTERFACE
	echo "== deleting a device of the kind $1"
	rdma link add doomed type "$1" netdev "$2"
	FAULTS_CUT='rdma link delete doomed &' device=doomed faults ours 'device.*' "${in_turn[@]}"
}

low_memlock() {
	start_dtest server ours -b 1M
	await_listener || return
	start client ours prlimit --memlock=262144 setpriv --bounding-set=-ipc_lock "$dtest" -P "$ia" -h "$address"
	ended client 1 && printed client 'cannot register [0-9]{7,} bytes: .* ulimit -l, now 256 KiB'
}

clean_up() {
	stop_all
	ip link delete near
	rm -rf "$tmp"
}

trap clean_up EXIT
for fabric in ib iwarp; do
	use_device $fabric
	echo "== $device"
	verbs_options=
	faults ours "$local_faults,!message.repeats,!crowd.no_descriptors" --jobs 4 "${in_turn[@]}"
	# Soft-RoCE adds up the retries of a send that waits, and a busy host stalls the guest for longer than the usual 34 ms.
	verbs_options="$short_timeout ack_timeout=17" datconform ours 'network.outlasts.*' --peer-timeout 3 --jobs 3 "${in_turn[@]}"
	check "$fabric-failing-calls" failing_calls ours verbs
done
use_device ib
check low-memlock low_memlock
check interrupted-run interrupted_run ours
check dlclose under_tool ours env

CASES='' check device-pair make_pair
across_pair loss 'loss.*' "tc qdisc add dev near root netem delay 2ms loss 1%" 'tc qdisc delete dev near root'
verbs_options=$short_timeout
partition_pair 'silence.breaks.*,!*for_good'
across_pair 'address removed' silence.breaks.idle "ip address delete $near/24 dev near" "ip address add $near/24 dev near; sleep 1"
# Soft-RoCE's management QP dies when it sends on a link that is down, and stays dead.
across_pair 'link down' silence.breaks.for_good 'ip link set near down' ''
verbs_options=
rdma link delete rxe-near
ip link set near up
delete_device rxe near
delete_device siw near

use_device iwarp
through_loopback ours 'loss.*' "$lossy"
# An iWARP device's own TCP decides when to give up.
sysctl -qw net.ipv4.tcp_retries2=3
FAULTS_ANY_END=true verbs_options=$short_timeout through_loopback ours silence.breaks.idle 'netem loss 100%'
sysctl -qw net.ipv4.tcp_retries2=15
use_soft dapple-tcp
through_loopback soft 'loss.*' "$lossy"
finish
