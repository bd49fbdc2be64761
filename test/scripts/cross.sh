# shellcheck shell=bash
# What ./run cross tests, written as a suite is.
# shellcheck source=test/scripts/dtest.sh
. test/scripts/dtest.sh

own_network
for name in dapple-tcp dapple-local; do
	use_soft $name
	check "$ia-dtest" plain_dtest_pair qemu-aarch64 "$prefix/bin/dtest" -P "$ia" -b 300K
	tally qemu-aarch64 "$prefix/bin/datconform" -P "$ia" --jobs 2 --timeout-scale 4
done
tally qemu-aarch64 "$BUILD/test/unit/unit"
finish
