# shellcheck shell=bash
# datinfo names the cause and the cure of each trouble that needs no device
# Packages: iproute2 jq

. test/scripts/datinfo.sh

soft=libdapple-soft.so.2

installed() {
	cp "$prefix/etc/dat.conf" "$tmp/dat.conf"
	info 0 && printed info "^dat.conf: $tmp/dat.conf\$" '^dapple-tcp: works$' '^  Address +127.0.0.1$' \
		'^  max_iov_segments_per_rdma_read 64$' || return
	info 0 --json dapple-tcp && json_holds '.entries | length == 1 and .[0].address == "127.0.0.1" and
		.[0].limits.max_private_data_size == 256 and .[0].features.DAT_IB_IMMED_DATA == "TRUE"' || return
	env -u DAT_OVERRIDE "$prefix/bin/datinfo" dapple-tcp >"$tmp/info.log" && printed info "^dat.conf: $prefix/etc/dat.conf\$"
}

wrong_name() {
	entry other "$soft" lo >"$tmp/dat.conf"
	diagnoses 1 unknown-name 'no IA "it"; the names are: other$' 'Use one of those names'
}

no_conf() {
	rm -f "$tmp/dat.conf"
	diagnoses 1 no-conf 'dat.conf: No such file' 'datinfo --suggest' || return
	: >"$tmp/dat.conf"
	diagnoses 1 no-conf 'has no entries' 'datinfo --suggest'
}

broken_line() {
	{ echo 'half a line' && entry it "$soft" 'lo shm=off'; } >"$tmp/dat.conf"
	info 0 it && printed info 'Problem +line 1 is ignored' '^it: works$'
}

# The edit is the one that the cure describes. After it, nothing may be left to report.
cured_by() { # SED_SCRIPT COMMAND...
	"${@:2}" && sed -i "$1" "$tmp/dat.conf" && is_well
}

is_well() {
	info 0 --json it && json_holds '.problems == [] and any(.entries[]; .works and .cause == null)'
}

nondefault() {
	entry it "$soft" lo | sed 's/ default / nondefault /' >"$tmp/dat.conf"
	diagnoses 1 not-used 'is nondefault' 'change field 4 from nondefault to default'
}

other_version() { # VERSION PROBLEM
	echo "it $1 nonthreadsafe default libdaplcma.so.1 dapl.1.2 \"ib0 0\" \"\"" >"$tmp/dat.conf"
	diagnoses 1 not-used "$2" 'Add this line: ' || return
	jq -r '.entries[0].cure | sub(".*Add this line: "; "")' "$tmp/info.log" >>"$tmp/dat.conf"
	info 0 --json it && json_holds 'any(.entries[]; .works)'
}

without_proc() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	local wrapper=(unshare --mount sh -c 'mount -t tmpfs none /proc && exec "$@"' -)
	entry it "$soft" lo >"$tmp/dat.conf"
	info 0 it
}

# With no name one working entry is enough, and with names all must work.
exit_status() {
	{ entry good "$soft" lo && entry bad libgone.so ''; } >"$tmp/dat.conf"
	info 0 && info 0 good && info 1 bad && info 1 good bad && info 2 --what && info 2 --suggest good || return
	entry bad libgone.so '' >"$tmp/dat.conf"
	info 1
}

crashing_provider() {
	echo 'void dat_provider_init(void) { __builtin_trap(); } void dat_provider_fini(void) {}' |
		gcc -shared -fPIC -xc - -o "$tmp/libcrash.so" || return
	{ entry it "$tmp/libcrash.so" '' && entry next "$soft" 'lo shm=off'; } >"$tmp/dat.conf"
	diagnoses 1 provider 'the provider crashes' documentation && info 0 && printed info '^next: works$'
}

odd_bytes() {
	printf '"a \\"b\\" \xff" u2.0 nonthreadsafe default %s dapple.2.0 "lo" ""\n' "$soft" >"$tmp/dat.conf"
	info 0 --json && json_holds '.entries[0] | .works and (.name | startswith("a \"b\" "))'
}

confined() {
	local wrapper=("$BUILD/test/confine/no-cross-memory")
	diagnoses_entry "$soft" lo 0 cross-memory 'cross-memory calls are forbidden' 'as long.*Add shm=ring' &&
		never_printed info 'sysctl|ptrace_scope|seccomp' || return
	entry it "$soft" 'lo shm=ring' >"$tmp/dat.conf"
	is_well
}

bare_interface() {
	ip link add bare up type veth peer name other &&
		diagnoses_entry "$soft" bare 1 no-address bare 'ip address add' || return
	ip link set other up && ip address add 192.0.2.1/24 dev bare && is_well
}

own_network
check installed installed
check wrong-name wrong_name
check no-conf no_conf
check broken-line broken_line
check nondefault cured_by 's/ nondefault / default /' nondefault
check dat-1.2 other_version u1.2 'for DAT 1.2'
check kernel other_version k2.0 "kernel's DAT"
check missing-library diagnoses_entry libgone.so.2 '' 1 library-missing 'libgone.so.2' 'Install'
check not-a-provider cured_by "s/libm.so.6/$soft/; s/\"\"/lo/" diagnoses_entry libm.so.6 '' 1 library-missing 'not a DAT provider' 'field 5'
check absent-device diagnoses_entry libdapple-verbs.so.2 'mlx9_9 1' 1 no-such-device 'no such device' 'driver'
check absent-interface cured_by s/gone0/lo/ diagnoses_entry "$soft" gone0 1 no-such-device gone0 'name one that this host has'
check bad-option cured_by 's/ speed=11//' diagnoses_entry "$soft" 'lo speed=11' 1 bad-parameters 'unknown option "speed"' 'field 7'
check crashing-provider crashing_provider
check cross-memory confined
check odd-bytes odd_bytes
check exit-status exit_status
check suggest suggests dapple-local dapple-tcp
if [ -z "$no_namespace" ]; then check no-address bare_interface; else unavailable no-address "$no_namespace"; fi
check_with_mounts without-proc without_proc
finish
