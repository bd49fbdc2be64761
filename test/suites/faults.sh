# shellcheck shell=bash
# Every ending, dying peers, signals, forks, failing calls and the like, on both software links
# Packages: iproute2 strace uftrace valgrind
# Timeout: 400

. test/scripts/faults.sh

own_network
for name in dapple-tcp dapple-local; do
	soft_faults $name
	use_soft $name
	check "$name-failing-calls" failing_calls soft
	check "$name-accept-errors" passing_accept_errors
	check "$name-interrupted-run" interrupted_run soft
	check "$name-interrupted-wait" interrupted_wait soft
	check "$name-dlclose" under_tool soft env
	check "$name-valgrind" under_tool soft valgrind -q --error-exitcode=9 --fair-sched=yes
	check "$name-uftrace" under_tool soft uftrace live --force --nest-libcall --no-pager
done
finish
