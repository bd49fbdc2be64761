# shellcheck shell=bash
# datconform on the software provider's other forms: strict, impatient, with CRCs, on IPv6, without direct copies, mapped, and watched
# Packages: iproute2 util-linux
# Timeout: 300

. test/scripts/conformance.sh

own_network
soft_run dapple-local 'lo strict=on' --level required
echo '== without CAP_NET_ADMIN, which newer kernels ask for a filter on a TCP socket'
use_soft dapple-tcp
use_stack soft
tally env "${stack_env[@]}" setpriv --bounding-set=-net_admin --inh-caps=-net_admin \
	"$bin/datconform" -P "$ia" --jobs 5 --filter 'pause.sender_leaves.*'
echo '== with a short peer timeout, and with a target that is stopped'
soft_parameters='lo shm=off peer_timeout=6' datconform soft 'network.*' --peer-timeout 6 --jobs 10 --timeout-scale 4
soft_parameters='lo peer_timeout=3' datconform soft 'network.outlasts.*,lmr.*while_stopped*' --peer-timeout 3 --one-sided --jobs 4 --timeout-scale 2
soft_parameters='lo strict=on' datconform soft 'lmr.served_while_stopped.sealed_file' --one-sided
echo '== with mapped transfers that take many turns'
soft_parameters=lo datconform soft 'transfer.size.*.64m' --mapped --timeout-scale 4
echo '== while datstat watches'
soft_parameters=lo while_watched datconform soft "$watched_cases" --timeout-scale 2
check datstat-saw-cases grep -q DAT_EP_STATE_CONNECTED "$tmp/watched"
echo '== as on Linux 6.1 (imitated)'
soft_parameters=lo use_stack soft
tally env "${stack_env[@]}" "$BUILD/test/confine/old-kernel" 6.1 "$bin/datconform" -P "$ia" --jobs 4 --filter 'lmr.*,!*while_stopped*'
soft_forms 6
finish
