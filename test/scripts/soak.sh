# shellcheck shell=bash
# Usage: soak.sh PART [ARGUMENT...]. One part of ./run soak.
# shellcheck source=test/scripts/faults.sh
. test/scripts/faults.sh
# shellcheck source=test/scripts/fuzz.sh
. test/scripts/fuzz.sh

export FAULTS_DEADLINE=30
short_timeout=
case $1 in
fuzz)
	own_network "$@"
	check "$2" fuzz "$2" -max_total_time=$((SOAK_MINUTES * 60))
	;;
traffic)
	own_network "$@"
	short_timeout=peer_timeout=3 use_impatient "$2"
	FAULTS_SECONDS=$((SOAK_MINUTES * 60)) FAULTS_REPORT=$tmp/report faults soft 'soak.*' --jobs 2 --timeout-scale 100 --seed $RANDOM "${@:3}"
	cat "$tmp/report"
	;;
counts)
	own_network "$@"
	for name in dapple-tcp dapple-local; do
		use_soft $name
		FAULTS_CYCLES=10000 FAULTS_FLAGS=2000000 faults soft 'cycles.*,threads.*,crowd.*,flag.*' --timeout-scale 30
	done
	FAULTS_FLAGS=2000000 faults soft 'flag.*' --mapped --timeout-scale 30
	FAULTS_RANKS=128 FAULTS_REPORT=$tmp/report faults soft 'sharing.all_to_all.*' --timeout-scale 30
	cat "$tmp/report"
	;;
silence)
	need_own_network "$@"
	join_far_network client
	use_soft dapple-net
	partition silence.breaks.idle,silence.breaks.writing
	;;
verbs)
	for fabric in ib iwarp; do
		use_device $fabric
		FAULTS_CYCLES=200 FAULTS_CLIENTS=200 faults ours 'cycles.*,threads.*,crowd.crossed' --timeout-scale 30
	done
	use_device ib
	make_pair
	partition_pair silence.breaks.idle
	;;
esac
finish
