# shellcheck shell=bash
# Usage: on_host.sh conforms|endures FOLDER... Has datconform or the faults judge each mutant, in a network of their own.
# A folder with no place is the provider as it is, which must pass in every form.
. test/mutants/forms.sh

need_own_network "$@"
join_far_network client || exit 2
name_hosts

endures() { # FOLDER SOURCE
	local chosen=$local_faults,'child.*,engine.*,flag.*,held.*,ending.*'
	local faults=("$BUILD/test/faults/faults" --jobs 12 --timeout-scale 4 --filter)
	[[ $2 == */shm/* ]] || at_second_try passes "$1/soft.so" "lo shm=off $short_timeout" "${faults[@]}" "$chosen" || return
	[[ $2 == */tcp/* ]] || at_second_try passes "$1/soft.so" "lo $short_timeout" "${faults[@]}" "$chosen,sharing.*,mapped.*"
}

declare -A judges=([conforms]=datconform [endures]='the faults')
for mutant in "${@:2}"; do
	if [ -f "$mutant/place" ]; then
		"$1" "$mutant" "$(cut -d: -f1 "$mutant/place")" || convict "$mutant" "${judges[$1]}"
	else
		"$1" "$mutant" || fails_unmutated
	fi
done
