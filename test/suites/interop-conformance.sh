# shellcheck shell=bash
# datconform between the software provider and the verbs provider on the kernel's iWARP
# Needs: guest
# Timeout: 890

. test/scripts/conformance.sh

use_device iwarp
soft_parameters="$interface shm=off"
# An emulated processor takes minutes over the CRCs of the largest transfers. The other cases that
# are left out are about what one end does by itself.
filter='*,!*.64m,!argument.*,!cno.*,!counters.*,!ep.*,!evd.*,!handle.*,!modify.*,!protection.source.*,!watermark.*'
known_failures=$tmp/known.txt
cat test/conformance/known-failures/siw.txt - >"$known_failures" <<'END'
psp.provider_ep_matches     the software provider's MPA request offers its extensions in place of the EP's IRD
psp.provider_ep_holds_back  the same
END
check soft-server between_ends soft ours --filter "$(CASES='' share 12 cases_of "$prefix/bin/datconform" "$filter")"
check verbs-server between_ends ours soft --filter "$(CASES='' share 14 cases_of "$prefix/bin/datconform" "$filter")"
finish
