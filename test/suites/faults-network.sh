# shellcheck shell=bash
# dapple-net when its network is cut in three ways, and while hundreds of interfaces come and go
# Packages: iproute2
# Timeout: 500

. test/scripts/faults.sh

# As a Kubernetes node has them: a bridge or a pod's veth, each with an address. It never ends.
churn() {
	local i
	for ((i = 0; i < 100; i++)); do
		echo "link add cali$i group 7 type veth peer name lxc$i"
		echo "link add cni$i group 7 type veth peer name veth$i"
		echo "address add 10.$i.0.1/24 dev cali$i"
		echo "address add 10.$i.1.1/24 dev cni$i"
	done >"$tmp/interfaces"
	echo 'link set group 7 up' >>"$tmp/interfaces"
	while ip -batch "$tmp/interfaces" && echo came && ip link delete group 7; do
		echo went
	done
}

among_interfaces() {
	local opens
	churn &>"$tmp/churn.log" &
	pid_of[churn]=$!
	start_dtest server installed --seconds 0
	await_listener || return
	start_dtest client installed --seconds 0
	await client ' rounds, [1-9][0-9]* bytes verified' || return
	for ((opens = 0; opens < 20 || $(grep -c went "$tmp/churn.log") < 3; opens++)); do
		[ -d "/proc/${pid_of[churn]}" ] || fail "the interfaces stopped changing" || return
		soft_parameters='' start hello soft env DAPPLE_LOG=debug "$BUILD/doc/examples/hello" "$ia"
		ended hello 0 && printed hello "connected with $near:" && never_printed hello '] (warn|error):' || return
	done
	signal_program client INT
	dtest_passed client installed 'bytes verified' && dtest_passed server installed 'bytes verified' &&
		never_printed server '^dapple\[' && never_printed client '^dapple\['
}

need_own_network
if ! join_far_network client; then
	unavailable "all cases" "no veth pair can be made"
	finish
fi
use_soft dapple-net
address=$near
partition 'silence.*,!*for_good'
cut_and_mend 'link down' 'silence.breaks.idle,silence.breaks.writing' 'ip link set near down' 'ip link set near up'
cut_and_mend 'address removed' 'silence.breaks.idle,silence.breaks.writing' \
	"ip address delete $near/24 dev near" "ip address add $near/24 dev near"
retries=/proc/sys/net/ipv4/tcp_retries2
echo 3 >$retries
short_timeout=peer_timeout=30 partition 'outage.*'
echo 15 >$retries
check interfaces-come-and-go among_interfaces
finish
