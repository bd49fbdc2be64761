# shellcheck shell=bash
# Our dtest in each mode, and with its server killed, on dapple-tcp; then large on dapple-local
# Packages: iproute2

. test/scripts/dtest.sh

own_network
use_soft dapple-tcp
dtest_modes installed installed
check all-sizes dtest_pair '^RDMA write ping-pong: ' installed installed -W -a -b 64K -B 3
check large dtest_pair '^RDMA read: ' installed installed -b 4M -B 4
check killed-server killed_server installed
use_soft dapple-local
check local-all-sizes dtest_pair '^RDMA write ping-pong: ' installed installed -W -a -b 64K -B 3
check local-large dtest_pair '^RDMA read: ' installed installed -b 4M -B 4
check local-killed-server killed_server installed
finish
