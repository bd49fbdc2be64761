# shellcheck shell=bash
# Debian's DAPL programs on dapple-tcp
# Packages: dapl2-utils iproute2
# Timeout: 200

. test/stock/stock.sh

own_network
use_soft dapple-tcp
share 2 stock_cases soft soft '*'
finish
