# shellcheck shell=bash
# Runs the targets of test/fuzz, from the build variant 'fuzz'.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

# shellcheck disable=SC2034 # The suites use it.
fuzz_targets=(conf dtest iwarp scm shm ucm)

# fuzz TARGET OPTION...: an input that fails is kept in the build directory.
fuzz() {
	local corpus=$tmp/corpus-$1 target name bytes
	mkdir -p "$corpus"
	[ "$1" != conf ] || cp test/datconf/*.conf "$corpus"
	while read -r target name bytes; do
		[ "$target" != "$1" ] || basenc --base16 -d <<<"$bytes" >"$corpus/$name"
	done <test/fuzz/seeds
	"$BUILD/test/fuzz/$1" -close_fd_mask=2 -max_len=8192 -timeout=60 -artifact_prefix="$BUILD/$1-" "${@:2}" "$corpus" \
		&>"$tmp/$1.log" || fail "it has found a fault" || return
	echo "$1: $(grep DONE "$tmp/$1.log")"
}
