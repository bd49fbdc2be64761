# shellcheck shell=bash
# Debian's DAPL programs, with DAPL 2.1.10 under the client
# Needs: rdma
# Packages: dapl2-utils
# Timeout: 600

. test/stock/stock.sh

use_device ib
share 3 stock_transfers ours dapl
finish
