# shellcheck shell=bash
# Our dtest against Debian's on DAPL 2.1.10, both ways
# Needs: rdma
# Packages: dapl2-utils
# Timeout: 500

. test/scripts/dtest.sh

use_device ib
# Without -b, Debian's dtest registers 824 MiB.
share 2 dtest_modes ours dapl -b 4096 -B 20
share 2 dtest_modes dapl ours -b 4096 -B 20
finish
