# shellcheck shell=bash
# make install and uninstall, pkg-config, the exported symbols and the tools' help
# Packages: binutils

. test/scripts/suite.sh

tools=(datconform datinfo datperf datstat dtest)

staged() { # TARGET
	make -s -j1 -C "$BUILD" "$1" DESTDIR="$tmp/stage" &>"$tmp/make.log" || fail "make $1 failed"
}

files_in() { # DIRECTORY
	(cd "$1" && find . ! -type d | sort)
}

install_and_uninstall() {
	local left
	staged install && diff <(files_in "$prefix") <(files_in "$tmp/stage$prefix") && staged uninstall || return
	left=$(files_in "$tmp/stage")
	[ -z "$left" ] || fail "uninstall left $left"
}

conf_is_kept() {
	local conf=$tmp/stage$prefix/etc/dat.conf
	mkdir -p "${conf%/*}"
	echo '# mine' >"$conf"
	staged install && staged uninstall || return
	[ "$(cat "$conf")" = '# mine' ] || fail "dat.conf was changed"
}

# Debian's libdat2 may be installed too, and must not be the one that is loaded.
built_with_pkg_config() { # PACKAGE SOURCE
	local flags
	read -ra flags < <(PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig pkg-config --cflags --libs "$1")
	gcc "$2" "${flags[@]}" -o "$tmp/program" &>"$tmp/build.log" || fail "it does not build" || return
	start program installed "$tmp/program" "$ia"
	ended program 0
}

exported() { # LIBRARY
	nm -D --defined-only "$prefix/lib/$1" | awk '$2 != "A" {sub(/@.*/, "", $3); print $3}' | sort
}

provider_exports() { # NAME
	local symbols
	symbols=$(exported "libdapple-$1.so.2" | xargs)
	[ "$symbols" = 'dapple_provider_is_thread_safe dat_provider_fini dat_provider_init' ] || fail "it exports $symbols"
}

tool_is_documented() { # TOOL
	local option
	"$prefix/bin/$1" --version >"$tmp/version.log" && printed version "^$1 \(Dapple\) [0-9.]+\$" || return
	"$prefix/bin/$1" --help >"$tmp/help.log" && printed help "^Usage: $1" || return
	tr -d \\\\ <"$prefix/share/man/man1/$1.1" >"$tmp/page"
	while read -r option; do
		grep -qw -- "$option" "$tmp/page" || fail "its page lacks $option" || return
	done < <(grep -o -- '--[a-z-]*[a-z]' "$tmp/help.log")
}

use_soft dapple-local
check install-and-uninstall install_and_uninstall
check conf-is-kept conf_is_kept
check pkg-config-dat2 built_with_pkg_config dat2 "$prefix/share/doc/dapple/examples/hello.c"
check pkg-config-dat built_with_pkg_config dat test/abi/dat12.c
check soft-exports provider_exports soft
check verbs-exports provider_exports verbs
for tool in "${tools[@]}"; do
	check "$tool-help" tool_is_documented "$tool"
done
finish
