# shellcheck shell=bash
# Usage: goals.sh GLOB. Prints a row for each comparison of test/bench/goals that is so named.
# With $PREVIOUS, each of ours is compared with itself on that provider.
# shellcheck source=test/bench/contenders.sh
. test/bench/contenders.sh

own_network "$@"
printf '%-22s%10s%10s%8s%7s  %s\n' Work 'Ours, us' 'Other' Ratio Goal Against
while IFS='|' read -r name goal mine others; do
	name=${name// /} goal=${goal// /}
	CASES=$1 selected "$name" || continue
	if [ -n "${PREVIOUS:-}" ]; then
		[[ $name != *-floor ]] || continue
		goal=- others=" previous$mine"
	fi
	figures=$(compare "$mine" "$others") || exit
	awk -v name="$name" -v goal="$goal" -v others="$others" '{
		printf "%-22s%10.3f%10.3f%8.2f%7s %s%s\n", name, $1, $2, $3, goal, others,
			(goal != "-" && $3 > goal + 0 ? "  MISSED" : "")}' <<<"$figures"
done < <(grep '^[a-z]' test/bench/goals)
[ -n "${figures:-}" ] || { echo "No comparison is named '$1'." >&2; exit 2; }
