# shellcheck shell=bash
# Debian's DAPL programs on our libraries
# Needs: rdma
# Packages: dapl2-utils
# Timeout: 600

. test/stock/stock.sh

use_device ib
stock_cases ours ours '*'
use_device iwarp
echo "== $device"
stock_cases ours ours 'dtestcm-*'
finish
