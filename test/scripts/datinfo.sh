# shellcheck shell=bash
# What the suites of datinfo share.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

wrapper=()

# entry NAME LIBRARY PARAMETERS: a line of dat.conf.
entry() {
	echo "$1 u2.0 nonthreadsafe default $2 dapple.2.0 \"$3\" \"\""
}

info() { # STATUS ARGUMENT...
	local status=0
	DAT_OVERRIDE=$tmp/dat.conf "${wrapper[@]}" "$prefix/bin/datinfo" "${@:2}" >"$tmp/info.log" 2>"$tmp/errors.log" || status=$?
	[ $status = "$1" ] || fail "datinfo ${*:2} exited with status $status, not $1"
}

json_holds() { # JQ_CONDITION
	jq -e "$1" "$tmp/info.log" >/dev/null || fail "it is not so that $1"
}

# diagnoses STATUS CAUSE PROBLEM CURE: for the IA 'it', both to people and in JSON.
diagnoses() {
	info "$1" it && printed info "^  Problem  .*$3" "^  What to do  .*$4" || return
	info "$1" --json it && json_holds "[.problems[], .entries[] | .cause] == [\"$2\"] and .healthy == ($1 == 0)"
}

# diagnoses_entry LIBRARY PARAMETERS STATUS CAUSE PROBLEM CURE
diagnoses_entry() {
	entry it "$1" "$2" >"$tmp/dat.conf"
	diagnoses "${@:3}"
}

# Each line that it suggests must work, and these names must be among them.
suggests() { # NAME...
	info 0 --suggest && cp "$tmp/info.log" "$tmp/dat.conf" && info 0 "$@" || return
	info 0 --json && json_holds '.problems == [] and all(.entries[]; .works)'
}
