# shellcheck shell=bash
# Our dtest in each mode, and with its server killed, on InfiniBand or RoCE
# Needs: rdma
# Timeout: 400

. test/scripts/dtest.sh

use_device ib
dtest_modes ours ours
check as-installed dtest_pair '^RDMA read: ' installed installed
check killed-server killed_server
finish
