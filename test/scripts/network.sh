# shellcheck shell=bash
# Network namespaces for the suites that run on the host. They end with the suite.

# Options of unshare(1), for a suite that wants further namespaces.
namespaces=()

# own_network [ARGUMENT...]: starts the suite again in a network namespace that has only loopback, so that its
# fixed ports are free. Where none can be made it goes on, and $no_namespace says why.
# shellcheck disable=SC2120 # Only a script that has arguments passes any.
own_network() {
	local unshare=(unshare --net "${namespaces[@]}")
	no_namespace=
	if [ "${OWN_NETWORK:-}" = $$ ]; then
		ip link set lo up
		# Programs listen on fixed ports above these, which a client's old socket must not hold.
		echo 16384 33533 >/proc/sys/net/ipv4/ip_local_port_range
		return
	fi
	[ "$(id -u)" = 0 ] || unshare+=(--map-root-user)
	if no_namespace=$("${unshare[@]}" ip link set lo up 2>&1); then
		rm -rf "${tmp:?}"
		OWN_NETWORK=$$ exec "${unshare[@]}" bash "$0" "$@"
	fi
	no_namespace="no network namespace can be made ($no_namespace)"
}

# unavailable NAME REASON: a skip, but a failure in CI as root, which should lack nothing.
unavailable() {
	if [[ ${CI:-} == true && $(id -u) == 0 ]]; then
		CASES='' check "$1" fail "$2"
	else
		skip "$1" "$2"
	fi
}

# For a suite that changes or captures the network, and so must not run in the machine's own.
# shellcheck disable=SC2120 # As above.
need_own_network() {
	own_network "$@"
	[ -n "$no_namespace" ] || return 0
	unavailable "all cases" "$no_namespace"
	finish
}

has_ipv6() {
	grep -qs '^0\{31\}1 ' /proc/net/if_inet6
}

# shellcheck disable=SC2034 # The suites use them.
near=192.0.2.1 far=192.0.2.2

# join_far_network ROLE: makes a second namespace for that role, at the end 'far' of a veth pair.
join_far_network() {
	unshare --net tail --pid=$$ -f /dev/null &
	# shellcheck disable=SC2034 # For start.
	far_network=$! network_of[$1]=$!
	while [ "/proc/$far_network/ns/net" -ef /proc/self/ns/net ]; do sleep 0.05; done
	ip -batch - <<-END || return
		link add near type veth peer name far netns $far_network
		address add $near/24 dev near
		link set near up
	END
	at_far_end ip -batch - <<-END
		address add $far/24 dev far
		link set far up
		link set lo up
	END
}

at_far_end() {
	nsenter --net --target "$far_network" "$@"
}

# check, for a case that makes a mount namespace. A container or a chroot may allow none.
check_with_mounts() { # NAME COMMAND...
	local refusal
	if refusal=$(unshare --mount true 2>&1); then check "$@"; else unavailable "$1" "$refusal"; fi
}
