# shellcheck shell=bash
# tshark decodes captures of the software provider as MPA, DDP and RDMAP
# Packages: dapl2-utils iproute2 tshark

. test/scripts/dtest.sh

# RDMAP opcodes, from RFC 5040 and RFC 7306.
declare -A opcodes=([write]=0 [read-request]=1 [read-response]=2 [send]=3 [immediate]=8
	[atomic-request]=10 [atomic-response]=11)

# mark TEXT: sends datagrams until the capture has one, and with it all that came before.
mark() {
	until grep -aqs "$1" "$tmp/capture"; do
		[ -d "/proc/${pid_of[dumpcap]}" ] || fail "dumpcap ended" || return
		echo "$1" >/dev/udp/127.0.0.1/9
		sleep 0.1
	done
}

capture() { # COMMAND...
	dumpcap -q -i lo -B 16 -f 'not tcp port 15828' -w - >"$tmp/capture" 2>"$tmp/dumpcap.log" &
	pid_of[dumpcap]=$!
	mark capture-begins && "$@" && mark capture-ends || return
	stop_all
}

# The decoders of iWARP's usual users are off: they would take our payloads for theirs.
decode() {
	tshark -n -r "$tmp/capture" -Y tcp -V -o tcp.try_heuristic_first:TRUE \
		-o tcp.reassemble_out_of_order:TRUE --disable-protocol rpcordma \
		--disable-protocol smb_direct >"$tmp/decoded" 2>"$tmp/tshark.log" || fail "tshark failed"
}

count() { # PATTERN
	grep -Ec -- "$1" "$tmp/decoded"
}

# wire_case 'OPCODE...' COMMAND...
wire_case() {
	local name frames flaw
	capture "${@:2}" && decode || return
	! flaw=$(grep -Eim1 'malformed|bad crc|Expert Info \(Error' "$tmp/decoded") ||
		fail "tshark says: $flaw" || return
	[[ $(count 'Request frame header') == 1 && $(count 'Reply frame header') == 1 &&
		$(count 'Revision: 2$') == 2 ]] || fail "there is no MPA revision 2 handshake" || return
	for name in $1; do
		[ "$(count "OpCode: .*\($(printf '0x0?%x' "${opcodes[$name]}")\)")" != 0 ] ||
			fail "no frame is of the kind '$name'" || return
	done
	frames=$(count 'ULPDU length: ')
	[ "$(count 'Good CRC32')" = "$frames" ] || fail "not all $frames frames have a good CRC" || return
	echo "$frames frames"
}

need_own_network
use_soft dapple-tcp
soft_parameters+=' crc=on'
check dtest wire_case 'write read-request read-response send' dtest_pair '^RDMA read: ' soft soft -B 10
check write-immed wire_case 'write immediate' dtest_pair '^RDMA write with immediate' soft soft -w -B 10
server_stack=soft client_stack=soft check atomics wire_case 'atomic-request atomic-response' \
	stock_case 'FETCH_ADD test - PASSED' dtestx
finish
