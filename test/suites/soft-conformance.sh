# shellcheck shell=bash
# datconform on the software provider's other forms: strict, impatient, with CRCs, on IPv6, without direct copies, mapped, watched, and on other hosts
# Packages: iproute2 util-linux
# Timeout: 300

. test/scripts/conformance.sh

own_network
soft_run dapple-local 'lo strict=on' --level required
echo '== without CAP_NET_ADMIN, which newer kernels ask for a filter on a TCP socket'
use_soft dapple-tcp
under='setpriv --bounding-set=-net_admin --inh-caps=-net_admin' datconform soft 'pause.sender_leaves.*,stall.sender_leaves.*' --jobs 10
echo '== with a short peer timeout, and with a target that is stopped'
soft_parameters='lo shm=off peer_timeout=6' datconform soft 'network.*' --peer-timeout 6 --jobs 10 --timeout-scale 4
soft_parameters='lo peer_timeout=3' datconform soft 'network.outlasts.*,lmr.*while_stopped*' --peer-timeout 3 --one-sided --jobs 4 --timeout-scale 2
soft_parameters='lo strict=on' datconform soft 'lmr.served_while_stopped.sealed_file' --one-sided
echo '== with mapped transfers that take many turns'
soft_parameters=lo datconform soft 'transfer.size.*.64m' --mapped --timeout-scale 4
echo '== between ends with different settings'
mixed='model.*,transfer.gather.*,transfer.size.*,protection.used*,pause.only*,!*.64m'
soft_parameters=lo other_parameters='lo shm=ring' check ring-at-server between_ends other-soft soft --filter "$mixed"
soft_parameters=lo other_parameters='lo shm=ring' check ring-at-client between_ends soft other-soft --filter "$mixed"
other_parameters='lo crc=on' check crc-at-server between_ends other-soft soft --filter "$mixed"
echo '== while datstat watches'
soft_parameters=lo while_watched datconform soft "$watched_cases" --timeout-scale 2
check datstat-saw-cases grep -q DAT_EP_STATE_CONNECTED "$tmp/watched"
echo '== as on Linux 6.1 (imitated), with small stacks, and as the root of a user namespace'
soft_parameters=lo
under="$BUILD/test/confine/old-kernel 6.1" datconform soft 'lmr.*,!*while_stopped*' --jobs 4
under='prlimit --stack=262144' datconform soft 'cno.agent*' --jobs 4
if unshare --map-root-user true; then
	under='unshare --map-root-user' datconform soft lmr.served_while_stopped.sealed_file --one-sided
else
	skip "user namespace" "none can be made here"
fi
soft_forms 6
finish
