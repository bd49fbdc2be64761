# shellcheck shell=bash
# The verbs provider beside perftest and DAPL 2.1.10, on the first RoCE or InfiniBand port.
# shellcheck source=test/bench/contenders.sh
. test/bench/contenders.sh

dat() { # STACK TEST OP SIZE
	use_stack "$1"
	env "${stack_env[@]}" "$prefix/bin/datperf" -P "$ia" --cpus 0,1 --json -m 1000 -t "$2" -o "$3" -s "$4" |
		jq -e '.results[0].mean_us'
}

perftest() { # TEST OP SIZE
	local options=(-d "$device" -F -s "$(numfmt --from=iec "$3")")
	if [ "$1" = latency ]; then
		pair 18515 "$address" "ib_$2_lat" "${options[@]}" -n 2000 | awk '$1 ~ /^[0-9]+$/ && NF > 6 {print $6}'
	else
		pair 18515 "$address" "ib_$2_bw" "${options[@]}" -n 200 | awk '$1 ~ /^[0-9]+$/ && NF > 4 {print 1 / $5}'
	fi | grep .
}

use_device ib
printf '%-22s%10s%10s%8s  %s\n' Work 'Ours, us' Other Ratio Against
for work in 'latency send 8' 'stream write 64K'; do
	for other in perftest 'dat dapl'; do
		figures=$(compare "dat ours $work" "$other $work") || exit
		awk -v work="$work" -v other="$other" '{printf "%-22s%10.1f%10.1f%8.2f  %s\n", work, $1, $2, $3, other}' <<<"$figures"
	done
done
