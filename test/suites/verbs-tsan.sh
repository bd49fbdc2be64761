# shellcheck shell=bash
# The verbs provider under TSan, on Soft-RoCE and the kernel's iWARP
# Needs: guest
# Packages: binutils
# Variant: tsan
# Timeout: 880

. test/scripts/sanitizers.sh

sanitized_verbs tsan
finish
