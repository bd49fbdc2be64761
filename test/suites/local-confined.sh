# shellcheck shell=bash
# datconform and Debian's DAPL programs on dapple-local, where seccomp forbids cross-memory calls
# Packages: dapl2-utils iproute2
# Timeout: 300

[ "${CONFINED:-}" = $$ ] || CONFINED=$$ exec "$BUILD/test/confine/no-cross-memory" bash "$0"

. test/scripts/conformance.sh
. test/stock/stock.sh

own_network
share 3 soft_run dapple-local
share 4 stock_cases soft soft '*'
finish
