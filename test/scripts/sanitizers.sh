# shellcheck shell=bash
# What the suites under ASan and TSan share.
# shellcheck source=test/scripts/faults.sh
. test/scripts/faults.sh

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
	for file in lib/libdat2.so.2 lib/libdapple-{soft,verbs}.so.2 bin/datconform; do
		[[ $(nm -D "$prefix/$file") == *" $1"* ]] || fail "$file calls no $1 function" || return
	done
}

# Debian's programs leak, spin where TSan cannot see it, and do not load its library themselves.
sanitized_stock() { # asan|tsan
	local preload
	# shellcheck disable=SC2034 # For start.
	preload=$(gcc -print-file-name="lib$1.so")
	use_soft dapple-local
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 TSAN_OPTIONS=$TSAN_OPTIONS:ignore_noninstrumented_modules=1 \
		stock_cases soft soft '*'
}

# Leaving out those that mostly sleep, or measure memory.
sanitized_faults() {
	local local_faults=$local_faults',!message.repeats,!held.fan_in,!held.bounded.*,!*.no_late_copy.*,!*.unmapped_users'
	soft_faults dapple-tcp 'ending.both_ways.*,ending.half_sent.*,!*.cut.*'
	soft_faults dapple-local 'ending.both_ways.*,ending.writes.*'
}

use_sanitizer() { # asan|tsan
	local common=log_path=$tmp/report:allocator_may_return_null=1
	export ASAN_OPTIONS=$common:handle_sigill=1:handle_sigtrap=1
	# Some cases open an IA in the child of a process that has threads.
	export TSAN_OPTIONS=$common:die_after_fork=0
	# The two sanitizers take different shares.
	[ "$1" = asan ] || turn=1
	check instrumented instrumented "__$1_"
}

sanitized_soft() { # asan|tsan
	use_sanitizer "$1"
	# Their raw peers send what no other test does.
	[ "$1" = tsan ] || ! selected unit || tally "$BUILD/test/unit/unit"
	share 4 soft_run dapple-tcp
	share 4 soft_run dapple-local
	# TSan is slow, and the other forms have no threading of their own.
	[ "$1" = tsan ] || soft_forms 12
	soft_parameters=lo while_watched share 2 datconform soft "$watched_cases" --timeout-scale 2
	share 6 sanitized_stock "$1"
	FAULTS_CYCLES=100 FAULTS_CLIENTS=100 FAULTS_SECONDS=2 share 4 sanitized_faults
	CASES='' check no-report no_sanitizer_report
}

# The cases with threads, or with objects that end in an awkward order.
verbs_selection='cno.*,connect.[cdst]*,cr.*,disconnect.*,evd.*wake*,evd.resize*,flags.s*,model.*,srq.*,thread.*'
verbs_selection+=',watermark.*,ia.close_[!d]*,rmr.rebind.*,invalidate.*,transfer.full_depth.*'

# ./run matrix runs every case of datconform, and not a selection.
sanitized_verbs() { # asan|tsan
	local fabric preload selection=("$verbs_selection")
	[ -z "${ALL_CASES:-}" ] || selection=()
	use_sanitizer "$1"
	for fabric in ib iwarp; do
		use_device $fabric
		echo "== $device"
		share 12 conformance "${selection[@]}"
		FAULTS_CYCLES=5 share 2 faults ours 'threads.*,cycles.*' --jobs 4 --timeout-scale 20
		selection=("${selection[@]/*/connect.[cdt]*,cr.*,disconnect.*,thread.*}")
	done
	# ASan's library must come before the shim.
	preload=$(gcc -print-file-name="lib$1.so")
	share 6 driver_faults '!*.very_large_flush'
	CASES='' check no-report no_sanitizer_report
}
