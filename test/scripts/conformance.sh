# shellcheck shell=bash
# What the conformance suites share.
# shellcheck source=test/scripts/dtest.sh
. test/scripts/dtest.sh

# datconform STACK OPTION...
datconform() {
	local options=(-P "$ia" "${@:2}")
	# No route leads there from the guest, or from a network of the suite's own.
	local nowhere=192.0.2.1
	[[ $soft_parameters != ::* ]] || nowhere=2001:db8::1
	[[ -z ${GUEST_OUT:-} && ${OWN_NETWORK:-} != "$$" ]] || options+=(--unreachable "$nowhere")
	if [ -n "${CASES:-}" ]; then
		options+=(--filter "$CASES")
		"$prefix/bin/datconform" --list --filter "$CASES" &>/dev/null || return 0
	fi
	use_stack "$1"
	tally env "${stack_env[@]}" "$prefix/bin/datconform" "${options[@]}"
}

# Runs datconform on the chosen device, with the known failures of its driver if there is a list.
conformance() {
	local known=test/conformance/known-failures/${device%%[0-9_]*}.txt options=()
	[ ! -f "$known" ] || options+=(--known-failures "$known")
	# An emulated processor is slow, and another guest may be using the same cores.
	[ -z "${GUEST_OUT:-}" ] || options+=(--timeout-scale 10 --jobs 4)
	datconform ours "${options[@]}"
}

# between_ends SERVER_STACK CLIENT_STACK OPTION...: the cases that have two sides.
between_ends() {
	local CASE_TIMEOUT=440 command=("$prefix/bin/datconform" -P "$ia")
	[ -z "${known_failures:-}" ] || command+=(--known-failures "$known_failures")
	start server "$1" "${command[@]}" --server
	await server '^Waiting for a client' || return
	start client "$2" "${command[@]}" --client "$address" --timeout-scale 4 "${@:3}"
	if ! ended client 0; then
		grep -av '^PASS\|^SKIP' "$tmp/client.log"
		return 1
	fi
	ended server 0 && printed server '^[1-9][0-9]* passed, 0 failed' && tail -n 1 "$tmp/client.log" | disguise_totals
}

# soft_run IA [PARAMETERS]: on that IA as installed, or with other adapter parameters.
soft_run() {
	local stack=installed
	use_soft "$1"
	[ $# = 1 ] || stack=soft soft_parameters=$2
	echo "== $ia \"$soft_parameters\""
	if [[ $soft_parameters == ::* ]] && ! has_ipv6; then
		skip "IPv6" "loopback has no IPv6 address here"
	else
		datconform $stack --jobs 4 --timeout-scale 2
	fi
}

# Runs datconform on each form of the software provider.
soft_conformance() {
	soft_run dapple-tcp
	soft_run dapple-local
	# TSan is slow, and the other forms have no threading of their own.
	[[ $BUILD != */tsan ]] || return 0
	soft_run dapple-tcp 'lo shm=off crc=on'
	soft_run dapple-tcp '::1 shm=off'
	soft_run dapple-local 'lo shm=ring'
}

# Each process writes its reports to a file of its own, so none is lost with a forked child.
no_sanitizer_report() {
	# In the child of a process with threads, the leak check first warns that they are gone.
	local reports warning='^==[0-9]+==Running thread [0-9]+ was not suspended\. False leaks are possible\.$'
	mapfile -t reports < <(grep -Elvs "$warning" "$tmp"/report.*)
	[ ${#reports[@]} != 0 ] || return 0
	head -n 60 "${reports[@]:0:5}"
	grep -h ^SUMMARY "${reports[@]}" | sort | uniq -c
	fail "${#reports[@]} processes wrote a report"
}

instrumented() { # SYMBOL_PREFIX
	local file
	for file in lib/libdat2.so.2 lib/libdapple-soft.so.2 bin/datconform; do
		[[ $(nm -D "$prefix/$file") == *" $1"* ]] || fail "$file calls no $1 function" || return
	done
}

# Debian's programs leak, and do not load the sanitizer's library themselves.
sanitized_stock() { # asan|tsan
	local preload
	# shellcheck disable=SC2034 # For start.
	preload=$(gcc -print-file-name="lib$1.so")
	use_soft dapple-local
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 stock_cases soft soft '*'
}

sanitized_conformance() { # asan|tsan
	local common=log_path=$tmp/report:allocator_may_return_null=1
	export ASAN_OPTIONS=$common:handle_sigill=1:handle_sigtrap=1
	# Some cases open an IA in the child of a process that has threads.
	export TSAN_OPTIONS=$common:die_after_fork=0
	check instrumented instrumented "__$1_"
	soft_conformance
	sanitized_stock "$1"
	CASES='' check no-report no_sanitizer_report
}
