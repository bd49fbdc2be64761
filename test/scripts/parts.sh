# shellcheck shell=bash
# A long run in parts, each in a guest of its own and two at once.
# shellcheck source=test/scripts/results.sh
. test/scripts/results.sh

# Soft-RoCE now and then crashes the guest's kernel, which is status 126.
run_part() { # DIRECTORY COMMAND PART
	local try status command="BUILD=${BUILD@Q} bash -c '$2 $3; finish'"
	for try in first second; do
		status=0
		GUEST_TIMEOUT=2400 test/vm/run "$command" >"$1/$3/log" 2>"$1/$3/$try.console" || status=$?
		[ $status = 126 ] || break
		echo "The guest's kernel crashed during the $try try of $3."
	done
	echo $status >"$1/$3/status"
	read_result "$1/$3"
	grep -a '^FAIL' "$1/$3/log" || true
	printf '%-16s%s%s%s\n' "$3" "$(print_total | disguise_totals)" \
		"$(! grep -aq '^== .*imitated' "$1/$3/log" || echo ' (imitated)')" "${trouble:+; $trouble}"
}

# Making its directory takes a part.
part_lane() { # DIRECTORY COMMAND PART...
	local part
	for part in "${@:3}"; do
		! mkdir "$1/$part" 2>/dev/null || run_part "$1" "$2" "$part"
	done
}

# run_parts DIRECTORY COMMAND 'ALL PARTS' [CHOSEN...]: the command gets a part's name as its argument.
run_parts() {
	local part parts=("${@:4}") totals=(0 0 0)
	for part in "${parts[@]}"; do
		[[ " $3 " == *" $part "* ]] || { echo "There is no '$part'. Choose from: $3" >&2; exit 2; }
	done
	[ $# != 3 ] || read -ra parts <<<"$3"
	test/vm/image >/dev/null
	rm -rf "$1"
	mkdir "$1"
	part_lane "$1" "$2" "${parts[@]}" &
	part_lane "$1" "$2" "${parts[@]}"
	wait
	for part in "${parts[@]}"; do
		read_result "$1/$part"
		totals=($((totals[0] + passed)) $((totals[1] + failed)) $((totals[2] + skipped)))
	done
	passed=${totals[0]} failed=${totals[1]} skipped=${totals[2]}
	print_total
	[ "$failed" = 0 ]
}
