# shellcheck shell=bash
# Source in DAT 1.2 builds with -ldat, and runs on libdat2
# Packages: binutils g++

. test/scripts/suite.sh

builds_and_runs() { # COMPILER OPTION...
	"$@" -Wall -Wextra -Werror -I"$prefix/include" test/abi/dat12.c -o "$tmp/dat12" -L"$prefix/lib" -ldat \
		&>"$tmp/build.log" || fail "it does not build" || return
	start program installed env LD_LIBRARY_PATH="$prefix/lib" "$tmp/dat12" "$ia"
	ended program 0 && printed program 'a segment of 4294967300 bytes is too long'
}

no_old_soname() {
	! compgen -G "$prefix/lib/libdat.so.*" || fail "binaries of DAT 1.2 would load libdat2"
}

use_soft dapple-tcp
check c89 builds_and_runs gcc -std=gnu89
check c++ builds_and_runs g++ -xc++
use_soft dapple-local
check c11 builds_and_runs gcc -std=c11 -pedantic
check no-old-soname no_old_soname
finish
