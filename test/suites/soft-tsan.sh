# shellcheck shell=bash
# The same as soft-conformance under TSan
# Packages: binutils iproute2
# Variant: tsan
# Timeout: 400

. test/scripts/conformance.sh

own_network
sanitized_conformance tsan
finish
