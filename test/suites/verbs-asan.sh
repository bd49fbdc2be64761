# shellcheck shell=bash
# The verbs provider under ASan and UBSan, on Soft-RoCE and the kernel's iWARP
# Needs: guest
# Packages: binutils
# Variant: asan
# Timeout: 880

. test/scripts/sanitizers.sh

sanitized_verbs asan
finish
