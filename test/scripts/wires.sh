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

# What a connection manager has a part in.
# shellcheck disable=SC2034 # The suites use it.
wire_selection='connect.*,cr.*,csp.*,datagram.*,disconnect.*,peer.exit*,peer.idle.*,private_data.*,process.fork_*,psp.*,rsp.*,shortage.at_*,srq.*,thread.cancel*'

# dtestcm's server takes its first events for ESTABLISHED unseen, and DAPL's scm may report one
# socket's disconnect ahead of another's RTU.
dtestcm_case() { # SERVER_STACK
	if [[ $1 == dapl && $wire == scm ]]; then echo dtestcm-one; else echo dtestcm-wait; fi
}

# wire_cases SERVER_STACK CLIENT_STACK: the stock programs that can name an address of the wire.
wire_cases() {
	echo "== server: $1, client: $2"
	stock_cases "$1" "$2" dtest-{default,write-immed,64k} "$(dtestcm_case "$1")" dtestx-{atomics,query}
	stock_table=datagram-cases stock_cases "$1" "$2" 'dtestx-*' 'dtestcm-*'
	[ "$wire" = ucm ] || stock_table=datagram-cases stock_cases "$1" "$2" 'dtestsrq-*'
}

short_wire_cases() { # SERVER_STACK CLIENT_STACK
	echo "== server: $1, client: $2"
	stock_cases "$1" "$2" dtest-default "$(dtestcm_case "$1")"
	stock_table=datagram-cases stock_cases "$1" "$2" dtestx-ud-4 dtestcm-ud
}

datperf_runs() {
	start perf ours "$prefix/bin/datperf" -P "$ia" -m 10 -s 8,64K -c 5 -w block
	ended perf 0 && printed perf '^stream +read +65536 +[0-9]' '^connect '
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

# Of test/faults, those that mean something here. A ucm request to a dead process is given up soon.
common_faults() {
	local -x FAULTS_CYCLES=10 FAULTS_CLIENTS=100 DAPL_UCM_REP_TIME=200 DAPL_UCM_RETRY=6
	verbs_options=peer_timeout=6 faults ours "$local_faults,!message.*,!crowd.no_descriptors" \
		--jobs 6 --timeout-scale 10
	check failing-calls failing_calls ours verbs
}

# The stock cases that DAPL's scm fails at that end, by faults of its own: NAME CAUSE.
dapl_faults() { # SERVER_STACK CLIENT_STACK
	[[ $* != *dapl* ]] || echo "dtestsrq-many DAPL raises an SRQ's EP_BROKEN events out of order"
	[ "$1" != dapl ] || printf "%s dtestcm's server miscounts DAPL's events\n" dtestcm-{wait,many}
	[ "$2" != dapl ] || cat <<-'END'
		dapltest-limit-rpost DAPL takes one receive fewer than it was asked for
		dapltest-fft-mem DAPL gives INSUFFICIENT_RESOURCES for an LMR of no length
		dapltest-fft-query DAPL crashes on a bad argument of a query
	END
}

wire_in_full() { # WIRE[-LINK]
	local pairing
	# shellcheck disable=SC2086 # It is one word or two.
	use_wire ${1/-/ }
	dtest_modes ours ours
	check datperf datperf_runs
	conformance
	wire_faults
	[ -n "${LIDS:-}" ] || common_faults
	# shellcheck disable=SC2086 # A pairing is two stacks.
	for pairing in 'ours ours' 'dapl ours' 'ours dapl'; do
		if [ "$1" = scm ]; then
			echo "== server and client: $pairing"
			stock_faults=$(dapl_faults $pairing) stock_cases $pairing '*'
		elif [[ -n ${LIDS:-} || $pairing == 'ours ours' ]]; then
			wire_cases $pairing
		fi
	done
	[ "$wire" = scm ] || lossy_ucm ${LIDS:+"$LIDS"}
}
