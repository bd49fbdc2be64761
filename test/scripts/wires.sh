# shellcheck shell=bash
# What the suites of scm and ucm share.
# shellcheck source=test/scripts/faults.sh
. test/scripts/faults.sh

# use_wire scm|ucm [roce|infiniband]: on Soft-RoCE, as it is or with imitated LIDs.
use_wire() {
	use_device ib
	wire=$1 preload=${sanitizer:-}
	unset LIDS
	echo "== $1${2:+, with LIDs as on $2 (imitated)}"
	[ $# = 1 ] || export LIDS=$2
	[ $# = 1 ] || preload+=" $BUILD/.libs/libtest-lids.so"
}

# wire_cases SERVER_STACK CLIENT_STACK: the stock programs that can name an address of either wire.
wire_cases() {
	echo "== server: $1, client: $2"
	stock_cases "$1" "$2" dtest-{default,write-immed,64k} dtestcm-wait dtestx-{atomics,query}
	stock_table=datagram-cases stock_cases "$1" "$2" 'dtestx-*' 'dtestcm-*'
	[ "$wire" = ucm ] || stock_table=datagram-cases stock_cases "$1" "$2" 'dtestsrq-*'
}

# The cases of test/faults/wires that suit the wire and its imitated link.
wire_faults() {
	local faults_program=driver-faults filter="$wire.*,wire.*,!wire.by_lid"
	[ "${LIDS:-}" != infiniband ] || filter='wire.*,!wire.gid,!wire.variables,ucm.address_cut.*'
	[ "$wire" = ucm ] || filter+=',!ucm.*'
	verbs_options=$short_timeout faults ours "$filter" --jobs 4 --timeout-scale 10
}

# Short pauses keep it quick. A repeated reject needs time-wait to outlast the requester's resends.
lossy_ucm() { # [roce|infiniband]
	use_wire ucm "$@"
	[ $# != 0 ] || preload+=" $BUILD/.libs/libtest-lids.so"
	echo "== 10% of datagrams lost (imitated)"
	LIDS_LOSS=10 DAPL_UCM_REP_TIME=30 DAPL_UCM_RTU_TIME=30 DAPL_UCM_DREP_TIME=30 DAPL_UCM_DREQ_RETRY=8 \
		DAPL_UCM_WAIT_TIME=5000 faults_program=driver-faults faults ours 'loss.*' --jobs 2 --timeout-scale 10
}
