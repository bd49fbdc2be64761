# shellcheck shell=bash
# make check: the unit tests, datconform on both software links, dtest, datperf and the examples
# Packages: iproute2 jq strace
# Timeout: 390

. test/scripts/suite.sh

# Automake's logs, in the words of the other suites.
make_check() {
	local status
	make -C "$BUILD" check >"$tmp/make.out" 2>&1
	status=$?
	sed -En -e 's/^ok [0-9]+ - /PASS /p; s/^not ok [0-9]+ - /FAIL /p; s/^ok [0-9]+ # SKIP /SKIP /p' \
		-e 's/^ERROR: /FAIL /p; s/^# (    )/\1/p' "$BUILD"/test/check/*.log | tee "$tmp/results"
	local passed failed skipped
	passed=$(grep -c ^PASS "$tmp/results") failed=$(grep -c ^FAIL "$tmp/results") skipped=$(grep -c ^SKIP "$tmp/results")
	print_total
	return "$status"
}

tally make_check
finish
