# shellcheck shell=bash
# datstat, the trace and a daemon's closed descriptors on the verbs provider
# Needs: rdma
# Packages: jq

. test/scripts/datstat.sh

use_device ib
hangs rdmacm ours CMA
check trace traces ours
for wire in rdmacm scm ucm; do
	check "$wire-daemon" tell ours daemon
done
finish
