# shellcheck shell=bash
# In the guest: the mutants of shared files that the software provider has no use for, such as those in datagrams.
# shellcheck source=test/mutants/survivors.sh
. test/mutants/survivors.sh

# Only the verbs provider has options that DAPL's variables set. This one shows in an attribute.
heeds() { # LIBRARY RNR_RETRIES LATE_RECEIVE
	DAPL_RNR_RETRY=$2 passes "$1" "$device $port cm=scm rnr_retry=7" "$prefix/bin/datconform" --timeout-scale 4 \
		--filter ia.as_expected --expect "DAPPLE_LATE_RECEIVE=$3"
}

on_port() { # LIBRARY PARAMETERS FILTER
	passes "$1" "$2" "$prefix/bin/datconform" --jobs 8 --timeout-scale 4 --filter "$3"
}

conforms() { # LIBRARY
	heeds "$1" 03 FALSE && heeds "$1" 8 TRUE || return
	on_port "$1" "$device $port cm=scm" \
		'datagram.*,counters.*,ep.goes_idle.*,flags.*,ia.offers*,watermark.*,cno.*,evd.[dorstuw]*,srq.*,!srq.outlasts*,modify.*,ia.close_[gr]*,failure.breaks*,*leak_nothing' &&
		DAPL_UCM_RTU_TIME=100 DAPL_UCM_RETRY=4 on_port "$1" "$device $port cm=ucm" 'cr.*,datagram.[ln]*' &&
		on_port "$1" "$iwarp" 'early.*,cr.[ar]*,ia.offers*,ia.names*,ia.refuses*'
}

use_device iwarp
iwarp="$device $port"
use_device ib
conforms "$GUEST_OUT/verbs.so" || fails_unmutated
for library in "$GUEST_OUT"/survivors/*/verbs.so; do
	at_second_try conforms "$library" || convict "${library%/*}" 'datconform on verbs'
done
