# shellcheck shell=bash
# Each row of the adapter profiles takes effect on Soft-RoCE or siw
# Needs: guest

. test/scripts/suite.sh

rows=(env "LD_PRELOAD=$BUILD/.libs/libtest-adapter.so" "$BUILD/test/adapters/adapter-rows")

refused() { # SETTING MESSAGE
	! env "$1" "${rows[@]}" &>"$tmp/rows.log" || fail "$1 was accepted" || return
	printed rows "$2"
}

check unknown-profile refused ADAPTER_PROFILE=mlx6 "no profile 'mlx6'"
check unknown-row refused ADAPTER_ROWS=max_sges=1 "no row 'max_sges'"
check row-without-value refused ADAPTER_ROWS=fixed_cq "number is needed for the row 'fixed_cq'"
! selected rows || tally "${rows[@]}"
finish
