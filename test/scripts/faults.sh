# shellcheck shell=bash
# What the suites of test/faults share.
# shellcheck source=test/scripts/conformance.sh
. test/scripts/conformance.sh

# The shortest that there is. A busy machine gets longer to meet it.
short_timeout=peer_timeout=3
export FAULTS_DEADLINE=12

# faults STACK FILTER OPTION...
faults() {
	local program=$BUILD/test/faults/${faults_program:-faults} filter
	filter=$(cases_of "$program" "$2")
	[ -n "$filter" ] || return 0
	use_stack "$1"
	[ -z "${far_entry:-}" ] || echo "far u2.0 nonthreadsafe default $provider dapple.2.0 \"$far_entry\"" >>"$tmp/$1.conf"
	tally env "${stack_env[@]}" LD_PRELOAD="${preload:-}" "$program" -P "$ia" --filter "$filter" "${@:3}"
}

# Those that need no network of their own, and no device to delete.
local_faults='crowd.*,signal.*,cycles.*,threads.*,message.*'

use_impatient() { # IA
	use_soft "$1"
	soft_parameters+=" $short_timeout"
	echo "== $ia \"$soft_parameters\""
}

# Most of an ending's time is spent asleep.
endings() { # FILTER OPTION...
	faults soft "$1" --jobs 16 --timeout-scale 4 "${@:2}"
}

soft_faults() { # IA [ENDINGS]
	local own='child.*,engine.*,flag.*,held.*,soak.*'
	use_impatient "$1"
	[ "$1" != dapple-local ] || own+=',carrier.*,sharing.*,mapped.*'
	faults soft "$local_faults,$own" --jobs 8 --timeout-scale 4
	endings "${2:-ending.*}"
	[ "$1" = dapple-local ] || return 0
	echo '== with mapped buffers'
	faults soft 'flag.*,soak.*' --mapped --jobs 3 --timeout-scale 4
	endings 'ending.writes.*,ending.reads.*' --mapped
}

# accept(2) passes on errors that concern one client, after which the next is tried at once.
passing_accept_errors() {
	start hello soft strace -f -o /dev/null -e inject=accept4:error=EPROTO:when=1..3 "$BUILD/doc/examples/hello" "$ia"
	ended hello 0 && never_printed hello '^dapple\['
}

# The cases of test/faults/verbs, on each of the guest's devices.
# shellcheck disable=SC2120 # The filter is optional.
driver_faults() { # [FILTER]
	local faults_program=driver-faults preload="${preload:-} $BUILD/.libs/libtest-adapter.so"
	use_device ib
	FAULTS_PEER_TIMEOUT=10 verbs_options=peer_timeout=10 faults ours "roce.*${1:+,$1}" --jobs 2 --timeout-scale 10
	use_device iwarp
	faults ours "iwarp.*${1:+,$1}" --jobs 6 --timeout-scale 10
}

# glibc keeps a block with each stack that it caches, and their number depends on how threads overlapped.
failing_calls() { # STACK [verbs]
	CASE_TIMEOUT=300 start program "$1" env GLIBC_TUNABLES=glibc.pthread.stack_cache_size=0 \
		"$BUILD/test/faults/failing-calls" "$ia" "${@:2}"
	ended program 0 && tail -n 1 "$tmp/program.log" && return
	sed -i '/^dapple\[/d' "$tmp/program.log"
	return 1
}

# A run that was to go on until it is interrupted passes.
interrupted_run() { # STACK
	start_dtest server "$1" --seconds 0
	await_listener || return
	start_dtest client "$1" --seconds 0
	await client ' rounds, [1-9][0-9]* bytes verified' && signal_program client INT || return
	dtest_passed client "$1" 'bytes verified' && dtest_passed server "$1" 'bytes verified'
}

interrupted_wait() { # STACK
	start_dtest server "$1"
	await_listener && signal_program server INT || return
	ended server 1 && printed server '[Ii]nterrupted' && never_printed server '^dapple\['
}

# under_tool STACK TOOL...: both ends of dtest, and a program that exits with everything open.
under_tool() {
	start server "$1" "${@:2}" "$dtest" -P "$ia" -b 200K -B 3
	await_listener || return
	start client "$1" "${@:2}" "$dtest" -P "$ia" -h "$address" -b 200K -B 3
	dtest_passed client "$1" 'bytes verified' && dtest_passed server "$1" 'bytes verified' || return
	start unloader "$1" "${@:2}" "$BUILD/test/faults/unload" "$prefix/lib/libdat2.so.2" "$ia"
	ended unloader 0
}

# After join_far_network.
cut_and_mend() { # NAME FILTER CUT MEND
	echo "== $1"
	FAULTS_CUT=$3 FAULTS_MEND=$4 FAULTS_FAR_NETWORK=/proc/$far_network/ns/net \
		soft_parameters=$short_timeout faults soft "$2" --timeout-scale 8
}

# Frames for an unknown station vanish without a trace.
partition() { # FILTER
	local nobody='lladdr 02:00:00:00:00:01 nud permanent' far_end="nsenter --net --target $far_network"
	cut_and_mend partition "$1" \
		"ip neighbour replace $far dev near $nobody; $far_end ip neighbour replace $near dev far $nobody" \
		"ip neighbour delete $far dev near; $far_end ip neighbour delete $near dev far"
}

# In the guest: two Soft-RoCE devices at the ends of a veth pair, between which packets really travel.
make_pair() {
	sysctl -qw net.ipv4.conf.all.{accept_local=1,rp_filter=0,arp_ignore=1} &&
		ip -batch - <<-END &&
			link add near type veth peer name far
			address add $near/24 dev near
			address add $far/24 dev far
			link set near up
			link set far up
		END
		rdma link add rxe-near type rxe netdev near && rdma link add rxe-far type rxe netdev far
}

across_pair() { # NAME FILTER CUT MEND
	echo "== $1"
	FAULTS_CUT=$3 FAULTS_MEND=$4 FAULTS_FAR_IA=far device=rxe-near far_entry="rxe-far 1 ${verbs_options:-}" \
		faults ours "$2" --timeout-scale 10
}

partition_pair() { # FILTER
	across_pair partition "$1" 'tc qdisc add dev near root netem loss 100%' 'tc qdisc delete dev near root'
}
