# shellcheck shell=bash
# datconform between the software provider and the verbs provider on the kernel's iWARP
# Needs: guest
# Timeout: 700

. test/scripts/conformance.sh

use_device iwarp
soft_parameters="$interface shm=off"
check soft-server between_ends soft ours
known_failures=test/conformance/known-failures/siw.txt check verbs-server between_ends ours soft
finish
