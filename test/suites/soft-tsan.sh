# shellcheck shell=bash
# datconform on dapple-tcp and dapple-local under TSan
# Packages: binutils dapl2-utils iproute2
# Variant: tsan
# Timeout: 400

. test/scripts/conformance.sh

own_network
sanitized_conformance tsan
finish
