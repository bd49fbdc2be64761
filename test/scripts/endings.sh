# shellcheck shell=bash
# Usage: endings.sh plain|busy|asan|tsan ROUNDS. One part of ./run endings.
# shellcheck source=test/scripts/sanitizers.sh
. test/scripts/sanitizers.sh

need_own_network "$@"
[[ $1 != ?san ]] || use_sanitizer "$1"
if [ "$1" = busy ]; then
	for ((core = 0; core < $(nproc); core++)); do
		while [ -d /proc/$$ ]; do :; done &
	done
fi
for name in dapple-tcp dapple-local; do
	use_impatient $name
	endings 'ending.*' --repeat "$2"
done
endings 'ending.*' --repeat "$2" --mapped
[[ $1 != ?san ]] || check no-report no_sanitizer_report
finish
