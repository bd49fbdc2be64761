# shellcheck shell=bash
# The verbs provider's options in dat.conf work, and bad ones are refused
# Needs: guest

. test/scripts/dtest.sh

conform() { # STATUS FILTER PATTERN
	start suite ours "$prefix/bin/datconform" -P "$ia" --timeout-scale 4 --filter "$2"
	ended suite "$1" && printed suite "$3"
}

every_variable() {
	DAPL_DBG_TYPE=0xff DAPL_CM_TOS=256 DAPL_TCLASS=0x20 DAPL_IB_SL=1 DAPL_ACK_RETRY=3 DAPL_RNR_RETRY=6 DAPL_ACK_TIMER=020 \
		DAPL_RNR_TIMER=2 DAPL_CM_ARP_TIMEOUT_MS=900 DAPL_MAX_INLINE=8 \
		start example ours "$BUILD/doc/examples/hello" "$ia"
	ended example 0 && printed example 'Hello, RDMA' ' tos=32,' ' sl=1,' ' retry=3,' ' rnr_retry=6,' \
		' ack_timeout=16,' ' rnr_timer=2,' ' resolve_ms=900,' ' inline=8,' \
		'ignoring DAPL_CM_TOS=256; it takes a number from 0 to 255'
}

use_device ib
verbs_options='tos=32 sl=0 retry=3 ack_timeout=16 rnr_timer=1 resolve_ms=1000 inline=0' \
	check all-set conform 0 'transfer.size.*.1,transfer.size.*.4k,send.late_receive' '^9 passed'
verbs_options=inline=4096 check inline-beyond-device conform 0 'transfer.size.send.*[0-9]' '^3 passed'
verbs_options=rnr_retry=0 check no-rnr-retry conform 0 send.late_receive 'does not offer sends that wait'
verbs_options=retry=8 check out-of-range conform 2 pz.query 'retry; it takes a number from 0 to 7'
verbs_options=colour=1 check unknown conform 2 pz.query 'unknown option "colour"; the options are .*tos'
DAPL_RNR_RETRY=0 verbs_options=rnr_retry=7 check variable conform 0 send.late_receive 'does not offer sends that wait'
check every-variable every_variable
finish
