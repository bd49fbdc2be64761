# shellcheck shell=bash
# datconform on InfiniBand or RoCE
# Needs: rdma
# Timeout: 900

. test/scripts/conformance.sh

use_device ib
conformance
finish
