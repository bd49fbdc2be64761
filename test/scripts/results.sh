# shellcheck shell=bash
# What the runner and its workers know about a suite: its header and its result.

total_pattern='^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$'

# suite_field SUITE FIELD [DEFAULT]: the value of the header line '# FIELD: value'.
suite_field() {
	local value
	value=$(sed -n "/^#/!q; s/^# $2: //p" "test/suites/$1.sh")
	echo "${value:-${3:-}}"
}

# parse_total LINE: sets $passed, $failed and $skipped, if the line is a total.
parse_total() {
	[[ $1 =~ $total_pattern ]] || return
	passed=${BASH_REMATCH[1]} failed=${BASH_REMATCH[2]} skipped=${BASH_REMATCH[4]:-0}
}

print_total() {
	if [ "$skipped" = 0 ]; then
		echo "$passed passed, $failed failed"
	else
		echo "$passed passed, $failed failed, $skipped skipped"
	fi
}

# Copies its input, reworded so that only the run's last line looks like a total.
disguise_totals() {
	sed -E 's/([0-9]+) (passed|failed|skipped)\b/\2: \1/g'
}

# read_result DIRECTORY: sets the counts from a suite's log and exit status. A suite that died,
# gave no total or contradicts its total has one failure, and $trouble says which.
read_result() {
	local status
	passed=0 failed=0 skipped=0 trouble=
	status=$(cat "$1/status" 2>/dev/null) || status=none
	if ! parse_total "$(tail -n 1 "$1/log" 2>/dev/null)"; then
		trouble="it ended without a total (exit status: $status)"
		[ "$status" != 124 ] || trouble="it ran out of time"
	elif [[ $status != 0 && $failed == 0 ]]; then
		trouble="its exit status was $status"
	elif [[ $((passed + failed + skipped)) == 0 && -z ${CASES:-} ]]; then
		trouble="it ran no case"
	fi
	[ -z "$trouble" ] || failed=$((failed + 1))
}

# count_distinct DIRECTORY...: sets $passed to the names that passed and never failed, and $skipped
# to those that never ran.
count_distinct() {
	read -r passed skipped < <(cat "${@/%//log}" 2>/dev/null | LC_ALL=C awk '
		/^(PASS|FAIL|SKIP) / { name = $2; sub(/:$/, "", name); seen[name] = seen[name] substr($1, 1, 1) }
		END {
			for (name in seen) { passed += seen[name] ~ /P/ && seen[name] !~ /F/; skipped += seen[name] !~ /[PF]/ }
			print passed + 0, skipped + 0
		}')
}
