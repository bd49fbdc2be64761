# shellcheck shell=bash
# The unit tests, datconform, the faults and Debian's programs under ASan and UBSan
# Packages: binutils dapl2-utils iproute2
# Variant: asan
# Timeout: 600

. test/scripts/sanitizers.sh

own_network
sanitized_soft asan
finish
