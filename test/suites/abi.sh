# shellcheck shell=bash
# The headers and libdat2 against those of Debian's libdapl-dev, and against our last ABI
# Packages: abigail-tools binutils g++ libdapl-dev perl

. test/scripts/suite.sh

baseline=test/abi/libdat2-$HOSTTYPE.abi

compatible_with() { # BASELINE
	abidiff --no-added-syms --no-default-suppression --fail-no-debug-info "$1" "$prefix/lib/libdat2.so.2" &>"$tmp/abidiff.log"
}

notices() { # SED_SCRIPT
	local status=0
	sed "$1" "$baseline" >"$tmp/changed.abi"
	compatible_with "$tmp/changed.abi" || status=$?
	# The lower bits are abidiff's own errors.
	[[ $status == 4 || $status == 12 ]] || fail "abidiff exited with status $status"
}

! selected abi || tally test/abi/check "$prefix"
if [ -f "$baseline" ]; then
	check abidiff compatible_with "$baseline"
	check abidiff-notices-lost-call notices 's/dat_pz_free/dat_pz_lost/g'
	check abidiff-notices-moved-member notices "s/name='lmr_context'/name='other'/; s/name='segment_length'/name='lmr_context'/"
	check abidiff-notices-new-value notices "s/\(name='DAT_CLOSE_GRACEFUL_FLAG' value=\)'1'/\1'2'/"
else
	skip abidiff "there is no $baseline"
fi
finish
