# shellcheck shell=bash
# Our dtest in each mode, and with its server killed, on iWARP
# Needs: rdma
# Timeout: 400

. test/scripts/dtest.sh

use_device iwarp
dtest_modes ours ours
check killed-server killed_server
finish
