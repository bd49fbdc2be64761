# shellcheck shell=bash
# datinfo on Soft-RoCE: a low locked-memory limit, an absent device, a port without address or link
# Needs: guest
# Packages: jq util-linux

. test/scripts/datinfo.sh

verbs=libdapple-verbs.so.2

under_limit() { # KIB STATUS PROBLEM
	local wrapper=(prlimit --memlock=$(($1 * 1024)) setpriv --bounding-set=-ipc_lock)
	diagnoses_entry "$verbs" 'rxe0 1' "$2" locked-memory "$3.* $1 KiB" 'Raise ulimit -l'
}

trap 'rdma link delete rxe-spare; ip link delete spare; rm -rf "$tmp"' EXIT
check suggest suggests dapple-verbs dapple-{rxe0,siw0}-1 ofa-v2-rxe0-1{,s,u} ofa-v2-eth{0,1}
check absent-device diagnoses_entry "$verbs" 'mlx9_9 1' 1 no-such-device 'mlx9_9.*rxe0' 'datinfo --suggest'
check memlock-64k under_limit 64 1 'not even 1 MiB'
check memlock-8m under_limit 8192 0 '64 MiB cannot'
ip link add spare up type dummy
rdma link add rxe-spare type rxe netdev spare
check no-address diagnoses_entry "$verbs" 'rxe-spare 1' 1 no-address rxe-spare 'ip address add'
ip address add 198.18.7.1/24 dev spare
ip link set spare down
check port-down diagnoses_entry "$verbs" 'rxe-spare 1' 1 port-down 'port is down' 'cable'
finish
