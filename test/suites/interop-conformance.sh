# shellcheck shell=bash
# datconform between the software provider and the verbs provider on the kernel's iWARP
# Needs: guest
# Timeout: 890

. test/scripts/conformance.sh

use_device iwarp
soft_parameters="$interface shm=off"
# An emulated processor takes minutes over the CRCs of the largest transfers. The other cases that
# are left out are about what one end does by itself.
filter=(--filter '*,!*.64m,!argument.*,!cno.*,!counters.*,!ep.*,!evd.*,!handle.*,!modify.*,!protection.source.*,!watermark.*')
check soft-server between_ends soft ours "${filter[@]}"
known_failures=test/conformance/known-failures/siw.txt check verbs-server between_ends ours soft "${filter[@]}"
finish
