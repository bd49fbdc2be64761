# shellcheck shell=bash
# What ./run libcs tests, written as a suite is. Its arguments are the builds.
# shellcheck source=test/scripts/dtest.sh
. test/scripts/dtest.sh

# A waiting server has loaded its provider, and datstat finds it.
server_is_seen() { # LIBC_PATTERN
	local server
	timeout 60 "${kernel[@]}" "$prefix/bin/dtest" -P "$ia" &>"$tmp/server.log" &
	pid_of[server]=$!
	await server '^Waiting for a client' || return
	server=$(program_pid server)
	cp "/proc/$server/maps" "$tmp/maps.log"
	printed maps "$1" "$prefix/lib/libdapple-soft" && never_printed maps '/libc\.so\.6' || return
	"${kernel[@]}" "$prefix/bin/datstat" "$server" &>"$tmp/datstat.log" || fail "datstat failed" || return
	printed datstat "^Process $server" "$ia"
}

prints() { # PATTERN COMMAND...
	timeout 60 "${kernel[@]}" "${@:2}" &>"$tmp/program.log" || fail "it exited with status $?" || return
	printed program "$1"
}

both_links() { # NAME LIBC_PATTERN DATCONFORM_OPTION...
	local link
	for link in tcp local; do
		use_soft dapple-$link
		check "$1-$link-datstat" server_is_seen "$2"
		check "$1-$link-datinfo" prints works "$prefix/bin/datinfo" "$ia"
		check "$1-$link-hello" prints '^Hello, RDMA$' "${prefix%/*}/doc/examples/hello" "$ia"
		check "$1-$link-dtest" plain_dtest_pair "${kernel[@]}" "$prefix/bin/dtest" -P "$ia" -b 300K
		! selected "$1-$link-datconform" ||
			tally "${kernel[@]}" "$prefix/bin/datconform" -P "$ia" --jobs 4 --timeout-scale 4 "${@:3}"
	done
}

own_network "$@"
for libc; do
	prefix=$PWD/build/$libc/prefix kernel=()
	! selected "$libc-unit" || tally "build/$libc/test/unit/unit"
	if [ "$libc" = musl ]; then
		both_links musl 'musl/libc\.so'
	else
		both_links "$libc" '/libc-2\.17\.so'
		kernel=("build/$libc/test/confine/old-kernel" 3.17)
		both_links old-kernel '/libc-2\.17\.so' --mapped
	fi
done
finish
