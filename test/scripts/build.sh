# shellcheck shell=bash
# Named builds: variant NAME is built in build/NAME and installed in build/NAME/prefix.

# shellcheck source=test/scripts/packages.sh
. test/scripts/packages.sh

# shellcheck disable=SC2034 # The commands use it.
build_packages=(autoconf automake gcc libc6-dev libcunit1-dev libibverbs-dev librdmacm-dev libtool
	make pkgconf)
# Independent of any make that runs us.
export MAKEFLAGS
MAKEFLAGS="-s -j$(nproc)"

# Sets $options to the arguments of configure for a variant.
variant_options() {
	case $1 in
	default) options=() ;;
	lint-gcc) options=(CC=gcc 'CFLAGS=-O2 -Werror') ;;
	lint-clang) options=(CC=clang 'CFLAGS=-O0 -Werror') ;;
	*) echo "There is no build variant '$1': see test/scripts/build.sh" >&2; return 1 ;;
	esac
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
	"${@:2}" >"$1" 2>&1 && return
	cat "$1" >&2
	echo "Failed: ${*:2}" >&2
	return 1
}

bootstrap() {
	mkdir -p build
	[[ -x configure && -f Makefile.in ]] || quietly build/autogen.log ./autogen.sh
}

configure_variant() {
	local options directory=$PWD/build/$1
	variant_options "$1" || return
	options+=(--prefix="$directory/prefix" --with-verbs)
	bootstrap || return
	mkdir -p "$directory"
	[[ -f $directory/Makefile && $(cat "$directory/options" 2>/dev/null) == "${options[*]}" ]] && return
	rm -rf "$directory"
	mkdir "$directory"
	(cd "$directory" && quietly configure.log ../../configure "${options[@]}") || return
	echo "${options[*]}" >"$directory/options"
}

# Builds a variant with its test programs, and installs it into an empty prefix.
build_variant() {
	echo "Building in build/$1"
	configure_variant "$1" || return
	rm -rf "build/$1/prefix"
	quietly "build/$1/make.log" make -C "build/$1" check TESTS= &&
		quietly "build/$1/install.log" make -C "build/$1" -j1 install
}
