# shellcheck shell=bash
# Debian's DAPL programs on dapple-local
# Packages: dapl2-utils iproute2
# Timeout: 200

. test/stock/stock.sh

own_network
use_soft dapple-local
stock_cases soft soft '*'
finish
