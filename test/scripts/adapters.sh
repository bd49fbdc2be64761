# shellcheck shell=bash
# Runs under the adapter profiles of test/adapters. Their results are imitated.
# shellcheck source=test/scripts/conformance.sh
. test/scripts/conformance.sh

profiles() {
	"$BUILD/test/adapters/adapter-rows" --list | cut -f1
}

# From here on, every DAT program runs on the guest's device as if that were of this family.
use_profile() { # PROFILE
	local base family
	IFS=$'\t' read -r _ base family < <("$BUILD/test/adapters/adapter-rows" --list | grep "^$1"$'\t')
	use_device "$base"
	export ADAPTER_PROFILE=$1
	preload=$BUILD/.libs/libtest-adapter.so
	echo "== $family, imitated on $device"
}

read_attributes() {
	start info ours "$prefix/bin/datinfo" "$ia"
	# shellcheck disable=SC2034 # For stock_lacks.
	ended info 0 && attributes=$(<"$tmp/info.log")
}

# Everything, with the skips that the IA's attributes declare.
profile_in_full() { # PROFILE
	use_profile "$1"
	CASES='' check attributes read_attributes
	dtest_modes ours ours
	conformance
	stock_cases ours ours '*'
}
