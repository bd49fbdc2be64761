# shellcheck shell=bash
# configure refuses what cannot work, and ./run names the packages of a system without apt

. test/scripts/suite.sh

source=$PWD

refuses() { # PATTERN ARGUMENT...
	! (cd "$tmp" && "$source/configure" --disable-dependency-tracking "${@:2}") &>"$tmp/configure.log" ||
		fail "it was accepted" || return
	printed configure "^configure: error: .*$1"
}

# Its header lacks what came with release 23.
old_rdma_core() {
	mkdir -p "$tmp/old/rdma"
	echo 'int rdma_connect();' >"$tmp/old/rdma/rdma_cma.h"
	refuses 'rdma-core 23 or later.*--without-verbs' VERBS_CFLAGS="-I$tmp/old" VERBS_LIBS=-lrdmacm
}

# names_packages MANAGER LINE PACKAGE...: on a system that has that command and no other, and of
# whose packages only make is installed.
names_packages() {
	local bin=$tmp/$1
	mkdir -p "$bin"
	ln -sf /bin/false "$bin/$1"
	# shellcheck disable=SC2016 # It is a script.
	printf '#!/bin/sh\n[ "$3" = make ]\n' >"$bin/rpm"
	chmod +x "$bin/rpm"
	(. test/scripts/packages.sh && PATH=$bin need_packages "${@:3}") &>"$tmp/run.log" || fail "it did not go on" || return
	if [ -n "$2" ]; then printed run "$2"; else never_printed run .; fi
}

check not-linux refuses 'only on Linux' --host=x86_64-unknown-freebsd13
check no-atomics refuses 'lacks C11 atomics' CPPFLAGS=-D__STDC_NO_ATOMICS__
check disable-shared refuses 'static-only' --disable-shared --enable-static
check static-linking refuses 'static-only' LDFLAGS=-static
check old-rdma-core old_rdma_core

wanted=(gcc make libibverbs-dev librdmacm-dev libcunit1-dev iproute2)
check dnf names_packages dnf ' dnf install gcc rdma-core-devel CUnit-devel iproute$' "${wanted[@]}"
check yum names_packages yum ' yum install gcc rdma-core-devel CUnit-devel iproute$' "${wanted[@]}"
check zypper names_packages zypper ' zypper install gcc rdma-core-devel cunit-devel iproute2$' "${wanted[@]}"
check nothing-missing names_packages dnf '' make
check debian-only names_packages dnf 'Debian packages.*: debootstrap$' make debootstrap
check other-system names_packages apk 'Debian packages.*: make libc6-dev$' make libc6-dev
finish
