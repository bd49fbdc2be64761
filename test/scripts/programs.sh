# shellcheck shell=bash
# shellcheck disable=SC2154 # $tmp, $prefix and the device come from suite.sh.
# Runs DAT programs on a chosen registry and provider, and judges what they print.
#
# A stack is one of:
#   ours          our registry, our verbs provider with $verbs_options
#   soft          our registry, our software provider with $soft_parameters
#   previous      the same, as an earlier release has them in $PREVIOUS
#   other-soft    soft, with $other_parameters
#   installed     ours, or soft after use_soft, found with no environment through the installed dat.conf
#   dapl          DAPL 2.1.10's registry, its cma provider
#   our-registry  our registry, DAPL's provider
#   replaced      ours, through $old_entry: fields 5 to 7 for a provider of DAPL's that is not installed
#   our-provider  DAPL's registry, our provider
# $wire, if it is set, is scm or ucm: our option, and DAPL's provider.
# The IA has one name on all of them, because Debian's clients open the name that their server sends.

ia=dapple-verbs soft_parameters='lo shm=off'
declare -A pid_of=() libraries_of=()
# For each role that runs elsewhere, a process in that network namespace.
declare -A network_of=()

# use_stack STACK: writes its dat.conf. Sets $registry, $provider and the array $stack_env.
use_stack() {
	local debian=/usr/lib/$HOSTTYPE-linux-gnu entry
	registry=$lib/libdat2.so.2 provider=$lib/libdapple-verbs.so.2
	entry="dapple.2.0 \"${device:-} ${port:-} ${wire:+cm=$wire }${verbs_options:-}\""
	[[ $1 != dapl && $1 != our-provider ]] || registry=$debian/libdat2.so.2
	[[ $1 != dapl && $1 != our-registry ]] || provider=$debian/libdaplofa.so.2 entry="dapl.2.0 \"$interface 0\""
	[[ -z ${wire:-} || ($1 != dapl && $1 != our-registry) ]] ||
		provider=$debian/libdaplo$wire.so.2 entry="dapl.2.0 \"$device $port\""
	[[ $1 != soft && $1:${kind:-} != installed:soft ]] ||
		provider=$lib/libdapple-soft.so.2 entry="dapple.2.0 \"$soft_parameters\""
	[ "$1" != other-soft ] || provider=$lib/libdapple-soft.so.2 entry="dapple.2.0 \"${other_parameters:?}\""
	[ "$1" != previous ] || registry=$PREVIOUS/lib/libdat2.so.2 provider=$PREVIOUS/lib/libdapple-soft.so.2 \
		entry="dapple.2.0 \"$soft_parameters\""
	entry="$provider $entry"
	[ "$1" != replaced ] || entry=$old_entry
	# In one step, as a program that has just been started may be reading it.
	echo "$ia u2.0 nonthreadsafe default $entry \"\"" >"$tmp/new.conf"
	mv "$tmp/new.conf" "$tmp/$1.conf"
	stack_env=("LD_LIBRARY_PATH=${registry%/*}" "DAT_OVERRIDE=$tmp/$1.conf")
	[[ $1 != dapl || -z ${wire:-} ]] || stack_env+=(LIDS_FOR_DAPL=1)
	[ "$1" != installed ] || stack_env=(-u LD_LIBRARY_PATH -u DAT_OVERRIDE)
}

# start ROLE STACK COMMAND...: starts a program whose output goes to $tmp/ROLE.log.
start() {
	local registry provider stack_env enter=()
	use_stack "$2"
	[ -z "${network_of[$1]:-}" ] || enter=(nsenter --net --target "${network_of[$1]}")
	libraries_of[$1]=$(printf '%s\n' "$registry" "$provider" | sort)
	rm -f "$tmp/$1".loaded.*
	: >"$tmp/$1.log"
	timeout --foreground -k 5 "${CASE_TIMEOUT:-90}" "${enter[@]}" env "${stack_env[@]}" LD_PRELOAD="${preload:-}" \
		stdbuf -oL env LD_DEBUG=libs LD_DEBUG_OUTPUT="$tmp/$1.loaded" "${@:3}" >>"$tmp/$1.log" 2>&1 </dev/null &
	pid_of[$1]=$!
}

# await ROLE PATTERN [FILE...]: waits, while the program lives, for text in its log or in files.
await() {
	local files=("${@:3}")
	until grep -aEqs -- "$2" "${files[@]:-$tmp/$1.log}"; do
		[ -d "/proc/${pid_of[$1]}" ] || grep -aEqs -- "$2" "${files[@]:-$tmp/$1.log}" ||
			fail "the $1 ended before '$2' appeared" || return
		sleep 0.2
	done
}

# Waits until the server listens on TCP port 15828, where the dtest programs swap addresses.
await_listener() {
	await server ':3DD4 0+:0000 0A' /proc/net/tcp /proc/net/tcp6
}

# ended ROLE STATUS: waits for a program, which must exit so, having used the libraries of its stack.
ended() {
	local status
	wait "${pid_of[$1]}"
	status=$?
	unset "pid_of[$1]"
	[ $status != 124 ] || fail "the $1 timed out" || return
	[ $status = "$2" ] || fail "the $1 exited with status $status, not $2" || return
	loaded_own_stack "$1"
}

loaded_own_stack() {
	local loaded
	# libtool chooses the libraries then, and libc may not be glibc.
	[ -z "${UNINSTALLED:-}" ] || return 0
	loaded=$(sed -En 's#.*calling init: (.*/lib(dat2|dapl|dapple)[^/]*)$#\1#p' "$tmp/$1".loaded.* | sort -u)
	[ "$loaded" = "${libraries_of[$1]}" ] ||
		fail "the $1 loaded [${loaded//$'\n'/ }], not [${libraries_of[$1]//$'\n'/ }]"
}

printed() { # ROLE PATTERN...
	local pattern
	for pattern in "${@:2}"; do
		grep -aEq -- "$pattern" "$tmp/$1.log" || fail "the $1 never printed '$pattern'" || return
	done
}

never_printed() { # ROLE PATTERN
	local line
	! line=$(grep -aEim1 -- "$2" "$tmp/$1.log") || fail "the $1 printed: $line"
}

# The program itself, which is the child of timeout(1).
program_pid() { # ROLE
	local parent=${pid_of[$1]} child
	read -r child _ <"/proc/$parent/task/$parent/children"
	echo "$child"
}

signal_program() { # ROLE SIGNAL
	kill -s "$2" "$(program_pid "$1")"
}

stop_all() {
	[ ${#pid_of[@]} = 0 ] || { kill "${pid_of[@]}"; wait "${pid_of[@]}"; } 2>/dev/null
	pid_of=()
}
