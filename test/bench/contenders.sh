# shellcheck shell=bash
# Each contender runs on processors 0 and 1, and prints its mean time for one operation, in microseconds.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

# Enough operations for some 0.3 s. A peer cannot be told to run for a time.
iterations() { # LINK BYTES
	local nanoseconds=$(($2 / 4 + 8000))
	[[ $1 == tcp ]] || nanoseconds=$(($2 / 10 + 200))
	echo $((300000000 / nanoseconds))
}

ours() { # local|tcp|direct|ring TEST OP SIZE OPTION...
	local -A parameters=([local]=lo [tcp]='lo shm=off' [direct]='lo shm=direct' [ring]='lo shm=ring')
	echo "soft u2.0 threadsafe default ${library_prefix:-$prefix}/lib/libdapple-soft.so.2 dapple.2.0 \"${parameters[$1]}\"" >"$tmp/ours.conf"
	DAT_OVERRIDE=$tmp/ours.conf "$prefix/bin/datperf" -P soft --cpus 0,1 --json -t "$2" -o "$3" -s "$4" "${@:5}" |
		jq -e ".results[0].${figure:-mean_us}"
}

# These two run one of ours: for its 99th percentile, and on the provider that is in $PREVIOUS.
p99() {
	figure=p99_us "$@"
}

previous() {
	library_prefix=$PREVIOUS "$@"
}

floor() { # KIND SIZE
	"$BUILD/test/tools/datperf/floor" "$@"
}

# pair PORT HOST COMMAND...: runs a server, then a client whose output it prints.
pair() {
	local server
	timeout 20 taskset -c 1 "${@:3}" &>"$tmp/server" &
	server=$!
	until [ -n "$(ss -Hltn "sport = $1")" ]; do
		[ -d /proc/$server ] || { cat "$tmp/server" >&2; return 1; }
		sleep 0.02
	done
	timeout 20 taskset -c 0 "${@:3}" "$2" || kill $server
	wait $server
}

# The fastest of the builds in $UCX_PERFTESTS.
ucx() { # sm|tcp TEST SIZE OPTION...
	local program count bytes
	bytes=$(numfmt --from=iec "$3")
	count=$(iterations "$1" "$bytes")
	[[ $* != *sleep ]] || count=$(iterations tcp "$bytes")
	for program in $UCX_PERFTESTS; do
		UCX_TLS=$1,self UCX_NET_DEVICES=lo UCX_LOG_LEVEL=error pair 13337 127.0.0.1 \
			"$program" -t "$2" -s "$bytes" -n "$count" -w $((count / 10)) -f -v "${@:4}" |
			awk -F, 'END {if ($NF > 0) print 1e6 / $NF}'
	done | sort -g | head -n 1 | grep .
}

fabric() { # shm|tcp SIZE
	local bytes type=rdm
	bytes=$(numfmt --from=iec "$2")
	[ "$1" != tcp ] || type=msg
	pair 47592 127.0.0.1 fi_pingpong -p "$1" -e $type -S "$bytes" -I "$(iterations "$1" $((bytes + 4000)))" |
		awk 'END {if (NF) print $(NF - 1)}' | grep .
}

# fastest 'COMMAND; COMMAND...'
fastest() {
	local commands command words
	IFS=';' read -ra commands <<<"$1"
	for command in "${commands[@]}"; do
		read -ra words <<<"$command"
		"${words[@]}" </dev/null >>"$tmp/times" || { echo "Failed: $command" >&2; return 1; }
	done
	sort -g "$tmp/times" | head -n 1
	rm "$tmp/times"
}

median() {
	sort -g | awk '{values[NR] = $1} END {print (values[int((NR + 1) / 2)] + values[int(NR / 2) + 1]) / 2}'
}

# compare OURS OTHERS: prints the medians of our time, of theirs and of each round's ratio.
compare() {
	local round mine theirs column
	for ((round = 0; round < ROUNDS; round++)); do
		# They take turns at going first.
		((round % 2)) || mine=$(fastest "$1") || return
		theirs=$(fastest "$2") || return
		((round % 2 == 0)) || mine=$(fastest "$1") || return
		awk "BEGIN {print $mine, $theirs, $mine / $theirs}"
	done >"$tmp/rounds"
	for column in 1 2 3; do
		cut -d' ' -f$column "$tmp/rounds" | median
	done | xargs
}
