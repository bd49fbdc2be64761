# shellcheck shell=bash
# What ./run cross tests, written as a suite is.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

emulated_dtest() {
	local command=(timeout 60 qemu-aarch64 "$prefix/bin/dtest" -P "$ia" -b 300K)
	"${command[@]}" &>"$tmp/server.log" &
	"${command[@]}" -h "$address" &>"$tmp/client.log" && wait $! &&
		printed server '^[1-9][0-9]* bytes verified' && printed client 'Test Complete. PASSED'
}

own_network
for name in dapple-tcp dapple-local; do
	use_soft $name
	check "$ia-dtest" emulated_dtest
	tally qemu-aarch64 "$prefix/bin/datconform" -P "$ia" --jobs 2 --timeout-scale 4
done
tally qemu-aarch64 "$BUILD/test/unit/unit"
finish
