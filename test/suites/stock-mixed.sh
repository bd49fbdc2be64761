# shellcheck shell=bash
# Debian's dtest on our registry over DAPL's provider, and the reverse
# Needs: rdma
# Packages: dapl2-utils
# Timeout: 200

. test/stock/stock.sh

use_device ib
for stack in our-registry our-provider; do
	server_stack=$stack client_stack=$stack check "$stack" stock_case "Message PingPong" dtest -b 4096
done
finish
