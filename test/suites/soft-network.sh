# shellcheck shell=bash
# dapple-net between two network namespaces
# Packages: iproute2

. test/scripts/conformance.sh

# The server runs in the suite's namespace, at 'near', and the client in another, at 'far'.
near6=2001:db8::1 far6=2001:db8::2

across_ipv6() {
	ip address add "$near6"/64 dev near nodad && at_far_end ip address add "$far6"/64 dev far nodad || return
	soft_parameters=$near6 start_dtest server soft
	await_listener || return
	soft_parameters=$far6 address=$near6 start_dtest client soft
	dtest_passed client soft '^RDMA read: ' && dtest_passed server soft '^[1-9][0-9]* bytes verified' &&
		opened_at server "$near6" && opened_at client "$far6"
}

# reach IA PATTERN: what connecting from the other namespace gives, at each of a server's two ports.
reach() {
	local ia=$1 ports port outcome
	start_dtest server installed
	await_listener || return
	mapfile -t ports < <(ss -Hltn | awk '{sub(/.*:/, "", $4); print $4}')
	[ ${#ports[@]} = 2 ] || fail "the server listens on [${ports[*]}], not on two ports" || return
	for port in "${ports[@]}"; do
		outcome=$(LC_ALL=C at_far_end bash -c ": </dev/tcp/$near/$port && echo connected" 2>&1)
		[[ $outcome == *$2 ]] || fail "port $port gave: $outcome" || return
	done
}

# Its packets leave, and no host takes them.
silent_host() {
	local nobody=${near%.*}.77
	ip neighbour add "$nobody" lladdr 02:00:00:00:00:77 dev near || return
	start probe installed "$prefix/bin/datconform" -P "$ia" --filter connect.silent_host --unreachable "$nobody"
	ended probe 0 && printed probe '^1 passed'
}

need_own_network
if ! join_far_network client; then
	unavailable "all cases" "no veth pair can be made"
	finish
fi
use_soft dapple-net
address=$near
check datconform between_ends installed installed --filter "$(CASES='' share 4 cases_of "$prefix/bin/datconform" '*')"
check silent-host silent_host
if has_ipv6; then check ipv6 across_ipv6; else skip ipv6 "this kernel has no IPv6"; fi
check net-is-reachable reach dapple-net connected
check local-is-unreachable reach dapple-local 'Connection refused'
finish
