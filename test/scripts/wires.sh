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
