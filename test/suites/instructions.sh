# shellcheck shell=bash
# The instructions of one 8-byte message on Soft-RoCE, against DAPL 2.1.10
# Needs: guest
# Packages: libdapl2 valgrind
# Timeout: 200

. test/scripts/suite.sh

limit_percent=65

# measure STACK: sets $count to the mean for one message, inside the four calls and all they call.
measure() {
	start program "$1" valgrind -q --tool=callgrind --callgrind-out-file="$tmp/$1.dump" \
		--collect-atstart=no --toggle-collect=dat_{ep_post_recv,ep_post_send,evd_dequeue}{,"@*"} \
		"$BUILD/test/instructions/message" "$ia"
	ended program 0 || return
	count=$(awk '/^desc: Trigger:/ {wanted = /message$/}
		wanted && /^totals:/ {sum += $2; messages++}
		END {printf "%.0f", messages ? sum / messages : 0}' "$tmp/$1".dump*)
	[ "$count" -gt 0 ] || fail "callgrind counted nothing on the stack '$1'"
}

compare() {
	local count theirs
	measure dapl || return
	theirs=$count
	echo "DAPL 2.1.10: $theirs instructions"
	measure ours || return
	echo "Dapple:      $count instructions"
	awk "BEGIN {printf \"Ratio:       %.3f\n\", $count / $theirs}"
	[ $((count * 100)) -le $((theirs * limit_percent)) ] || fail "the ratio is above 0.$limit_percent"
}

use_device ib
check message-cost compare
finish
