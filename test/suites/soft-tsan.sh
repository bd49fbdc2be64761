# shellcheck shell=bash
# datconform, the faults and Debian's programs under TSan
# Packages: binutils dapl2-utils iproute2
# Variant: tsan
# Timeout: 600

. test/scripts/sanitizers.sh

own_network
sanitized_soft tsan
finish
