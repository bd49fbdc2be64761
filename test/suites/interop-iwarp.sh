# shellcheck shell=bash
# The software provider against the verbs provider on the kernel's iWARP, both ways
# Needs: guest
# Packages: dapl2-utils
# Timeout: 300

. test/scripts/dtest.sh

# siw reads into one segment only, and ends the connection if a send finds no receive. Hence
# each end answers the other's send before the next round.
transactions=(-T T -i 10 -V client RW 4096 2 server RW 1024 2 client RR 1024 1 server RR 4096 1
	client SR 256 3 server SR 256 3)

# interoperate SERVER_STACK CLIENT_STACK CRC
interoperate() {
	local server_stack=$1 client_stack=$2 name=$1-server-crc-$3 messages='^Message ping-pong: '
	soft_parameters="$interface shm=off crc=$3"
	check "$name-dapltest" stock_case '' dapltest "${transactions[@]}"
	# A frame holds less than 64 KiB. The odd size needs padding.
	check "$name-several-frames" dtest_pair "$messages" "$1" "$2" -b 140001 -B 2
	check "$name-default" dtest_pair "$messages" "$1" "$2"
	check "$name-poll" dtest_pair "$messages" "$1" "$2" -p -b 4096 -B 20
	check "$name-write-pingpong" dtest_pair '^RDMA write ping-pong: ' "$1" "$2" -W -B 20
	check "$name-write-immed" dtest_pair '^Immediate data is skipped' "$1" "$2" -w -b 4096 -B 20
}

use_device iwarp
for crc in off on; do
	share 2 interoperate soft ours $crc
	share 2 interoperate ours soft $crc
done
finish
