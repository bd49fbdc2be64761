# shellcheck shell=bash
# datconform on iWARP
# Needs: rdma
# Timeout: 900

. test/scripts/conformance.sh

use_device iwarp
share 8 conformance
finish
