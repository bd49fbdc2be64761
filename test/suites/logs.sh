# shellcheck shell=bash
# Messages: turning them off, their time and place, the trace, and a daemon's closed descriptors
# Packages: iproute2 util-linux

. test/scripts/datstat.sh

# A program that tries an entry whose library and device are gone.
fails_to_open() { # VARIABLE...
	echo "old u2.0 nonthreadsafe default /absent/libdaploscm.so.2 dapl.2.0 \"mlx5_9 1\" \"\"" >"$tmp/old.conf"
	echo 'a broken line' >>"$tmp/old.conf"
	! env DAT_OVERRIDE="$tmp/old.conf" "$@" "$BUILD/doc/examples/hello" "${asked_for:-old}" &>"$tmp/pair.log" || fail "it opened"
}

says() { # LINES VARIABLE...
	fails_to_open "${@:2}" && lines_like "$1" 'dapple\['
}

stamp='^20[0-9-]{8}T[0-9:]{8}\.[0-9]{6}Z dapple\['

timed() {
	fails_to_open DAPPLE_LOG_TIME=on && lines_like 2 "$stamp"
}

to_file() {
	echo 'an earlier line' >"$tmp/file"
	says 0 DAPPLE_LOG_TO="$tmp/file" && cp "$tmp/file" "$tmp/pair.log" && lines_like 2 "$stamp" && lines_like 1 earlier
}

to_no_file() {
	fails_to_open DAPPLE_LOG_TO="$tmp/absent/file" && printed pair 'using stderr.*No such file' 'line ignored' 'cannot open'
}

unknown_level() {
	fails_to_open DAPPLE_LOG=none && printed pair 'DAPPLE_LOG=none is not off' 'line ignored'
}

# The mock stands at /dev/log, in a mount namespace of its own.
to_syslog() { # VARIABLE
	# shellcheck disable=SC2016 # It is Perl.
	local mock='socket(S, AF_UNIX, SOCK_DGRAM, 0); bind(S, pack_sockaddr_un("/dev/log")) or die; $file = shift; system @ARGV;
		open(OUT, ">", $file); print OUT "$_\n" while defined recv(S, $_, 4096, MSG_DONTWAIT); exit 1'
	says 0 "$1" unshare --mount sh -c 'mount -t tmpfs none /dev && : >/dev/null && exec "$@"' - perl -MSocket -e "$mock" "$tmp/syslog" &&
		cp "$tmp/syslog" "$tmp/pair.log" && lines_like 1 '^<11>.*cannot open' && lines_like 1 '^<12>.*line ignored'
}

stays_one_line() {
	asked_for=$'a\nforged\e[2J' says 2 && never_printed pair $'^forged|\e'
}

names_peer() { # PEER
	tell soft finish DAPPLE_LOG=debug && printed pair "$1"
}

need_own_network
check default says 2
check errors says 1 DAPPLE_LOG=error
check off says 0 DAPPLE_LOG=off
check unknown-level unknown_level
for variable in DAPL_DBG_TYPE=0 DAPL_DBG_TYPE=0x0 DAPL_DBG_DEST=0 DAT_DBG_TYPE=0; do
	check "$variable" says 0 $variable
done
check ours-wins says 2 DAPL_DBG_TYPE=0 DAPPLE_LOG=warn
check timed timed
check to-file to_file
check to-no-file to_no_file
check_with_mounts to-syslog to_syslog DAPPLE_LOG_TO=syslog
check_with_mounts to-syslog-as-dapl to_syslog DAPL_DBG_DEST=2
check stays-one-line stays_one_line
for link in dapple-tcp dapple-local; do
	use_soft $link
	check "$link-trace" traces soft
	check "$link-daemon" tell soft daemon
done
check names-peer names_peer '127.0.0.1:[0-9]+ .pid [0-9]+'
finish
