# shellcheck shell=bash
# How scm and ucm find their port and GID: with no IP address, no rdma_cm, or an iWARP device
# Needs: guest
# Packages: util-linux

[ "${OWN_MOUNTS:-}" = $$ ] || OWN_MOUNTS=$$ exec unshare --mount bash "$0"

. test/scripts/wires.sh

# reports STATUS PATTERN [SETTING...]
reports() {
	start info ours env "${@:3}" "$prefix/bin/datinfo" "$ia"
	ended info "$1" && printed info "$2"
}

uses_gid() { # INDEX
	FAULTS_GID=$1 faults_program=driver-faults faults ours wire.gid --timeout-scale 10
}

index_of_gid() { # GID
	basename "$(grep -lx "$1" "/sys/class/infiniband/$device/ports/1/gids/"* 2>/dev/null)"
}

# The device stays with its link-local GID alone.
add_bare_port() {
	ip link add bare up type dummy && rdma link add rxe-bare type rxe netdev bare
}

trap 'stop_all; rdma link delete rxe-bare; ip link delete bare; rm -rf "$tmp"' EXIT
use_device iwarp
wire=scm check iwarp-refused reports 1 'this device is iWARP; use cm=rdmacm'
verbs_options=replaces=ucm check iwarp-old-entry reports 0 'DAT_IB_PROVIDER_NAME +CMA'

use_wire scm
check scm-netdev reports 0 "^  Address +$SIW_ADDR\$" DAPL_SCM_NETDEV=eth1
check scm-netdev-absent reports 1 'DAPL_SCM_NETDEV=nosuch0 is not' DAPL_SCM_NETDEV=nosuch0
verbs_options=gid=200 check absent-gid reports 1 'there is no GID 200'
wire=rdmacm verbs_options=replaces=scm check option-beats-library reports 0 'DAT_IB_PROVIDER_NAME +CMA'

CASES='' check bare-port add_bare_port
mount --bind /dev/null /dev/infiniband/rdma_cm
device=rxe-bare
wire=rdmacm check rdmacm-needs-more reports 1 'Problem'
for wire in scm ucm; do
	echo "== $wire with no IP address and no rdma_cm"
	uses_gid 0
done

ip address add 198.18.9.1/24 dev bare
ip address add 198.18.10.1/24 dev bare
second=$(index_of_gid 0000:0000:0000:0000:0000:ffff:c612:0a01)
for wire in scm ucm; do
	echo "== $wire with two addresses"
	verbs_options=gid=$second uses_gid "$second"
	device=198.18.10.1 port='' uses_gid "$second"
done
finish
