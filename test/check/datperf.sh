# shellcheck shell=bash
# datperf measures everything that it offers, on both software links, and refuses bad options

. test/scripts/suite.sh

# measures COUNT OPTION...: that many results, each with a time.
measures() {
	start client soft "$bin/datperf" -P "$ia" --json -m 10 "${@:2}"
	ended client 0 || return
	jq -e --argjson count "$1" '.results | length == $count and all(.mean_us > 0 and .operations > 0)' \
		"$tmp/client.log" >/dev/null || fail "there are not $1 results with a time"
}

between_hosts() {
	start server soft "$bin/datperf" -P "$ia" --server
	await server '^Waiting for a client' || return
	start client soft "$bin/datperf" -P "$ia" --client "$address" -m 10 -s 100
	ended client 0 && ended server 0 && printed client '^stream +read +100 +[0-9]'
}

idle_memory() {
	measures 1 -t connect -c 500 || return
	jq -e '.results[0].resident_bytes | . > 0 and . <= 32768' "$tmp/client.log" >/dev/null ||
		fail "an idle connection keeps more than 32 KiB"
}

refuses() { # PATTERN OPTION...
	"$bin/datperf" "${@:2}" &>"$tmp/client.log"
	[ $? = 2 ] || fail "the status is not 2" || return
	printed client "$1"
}

own_network
for name in tcp local; do
	use_soft dapple-$name
	for wait in poll block spin yield; do
		check_with jq $name-$wait measures 17 -w $wait
	done
	check_with jq $name-sweep measures 69 -t stream -o send,write,read --sweep -m 2
	check_with jq $name-connections measures 8 -t latency,stream -s 100 -c 40 --idle 40
	check_with jq $name-mapped measures 17 --mapped
	check_with jq $name-pause measures 7 -t latency --pause 200 -w spin
	check_with jq $name-threads measures 2 --threads 3 --beside 1M
	check_with jq $name-threads-separate measures 1 --threads 2 --separate -w block -s 100
	check_with jq $name-idle-memory idle_memory
	check $name-between-hosts between_hosts
done
check bad-size refuses size -s 0
check bad-separate refuses 'need --threads' --separate
check bad-op refuses 'op does not take "sned"' -o sned
finish
