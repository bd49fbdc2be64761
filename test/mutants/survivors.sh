# shellcheck shell=bash
# What the judges of mutants share. A survivor is a folder: its place, its patch, and a provider of each kind that has it.
# shellcheck source=test/scripts/wires.sh
. test/scripts/wires.sh

shopt -s nullglob
log=$tmp/mutant.log
wrapper=()
# glibc then fills memory that is new or freed, so that a use of it shows.
export GLIBC_TUNABLES=glibc.malloc.perturb=165:glibc.malloc.tcache_count=0

conf_line() { # NAME LIBRARY PARAMETERS
	echo "$1 u2.0 threadsafe default $2 dapple.2.0 \"$3\" \"\""
}

# passes LIBRARY PARAMETERS COMMAND...: dat.conf begins with the lines of $others.
passes() {
	printf '%s\n' "${others:-}" "$(conf_line mutant "$1" "$2")" >"$tmp/mutant.conf"
	DAT_OVERRIDE=$tmp/mutant.conf "${@:3}" -P mutant --stop-on-failure >"$log" 2>&1 </dev/null
}

# with_peer LIBRARY PARAMETERS FILTER: those cases between $library and that one, each as the server. The client runs under $wrapper.
with_peer() {
	local ends=("${library:?}" "$1") server status
	for server in 0 1; do
		conf_line mutant "${ends[server]}" "$2" >"$tmp/server.conf"
		rm -f "$tmp/server.log"
		DAT_OVERRIDE=$tmp/server.conf timeout 300 "$prefix/bin/datconform" -P mutant --server &>"$tmp/server.log" </dev/null &
		pid_of[server]=$!
		await server '^Waiting for a client' &&
			passes "${ends[1 - server]}" "$2" "${wrapper[@]}" "$prefix/bin/datconform" --client 127.0.0.1 --filter "$3"
		status=$?
		stop_all
		[ $status = 0 ] || return
	done
}

# at_second_try COMMAND...: fails only if that does twice, as one failure may be due to a busy machine.
at_second_try() {
	"$@" && return

	local failure
	failure=$(first_failure)
	"$@" && echo "Not repeated: $failure"
}

first_failure() {
	grep -am1 '^FAIL\|cannot open' "$log" | cut -c1-80
}

# convict SURVIVOR JUDGE: after a run that failed.
convict() {
	echo "CAUGHT by $2 $(<"$1/place"): $(first_failure)"
	rm -r "$1"
}

fails_unmutated() {
	echo "The provider fails without a mutation: $(first_failure)" >&2
	exit 2
}
