# shellcheck shell=bash
# A short seeded pass of each fuzzer
# Packages: clang iproute2 libclang-rt-dev
# Variant: fuzz
# Timeout: 300

. test/scripts/fuzz.sh

own_network
for target in "${fuzz_targets[@]}"; do
	check "$target" fuzz "$target" -seed=1 -runs=4000 -max_total_time=20
done
finish
