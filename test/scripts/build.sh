# shellcheck shell=bash
# Named builds: variant NAME is built in build/NAME and installed in build/NAME/prefix.

# shellcheck source=test/scripts/packages.sh
. test/scripts/packages.sh

compiler_packages=(autoconf automake gcc libc6-dev libtool make pkgconf)
verbs_packages=(libibverbs-dev librdmacm-dev)
# shellcheck disable=SC2034 # The commands use it.
build_packages=("${compiler_packages[@]}" "${verbs_packages[@]}" libcunit1-dev)
# Where ./run cross unpacks the libraries for aarch64.
cross_root=$PWD/build/aarch64-root
# Where ./run libcs keeps the oldest toolchain, and what musl-gcc lacks.
old_root=$PWD/build/glibc-2.17-root musl_root=$PWD/build/musl-root
old_sysroot=$old_root/x86_64-conda-linux-gnu/sysroot
# Independent of any make that runs us.
export MAKEFLAGS
MAKEFLAGS="-s -j$(nproc)"

# Sets $options to the arguments of configure for a variant.
variant_options() {
	local sanitized='CFLAGS=-O1 -g1 -DCHECK_LOCKS -fno-omit-frame-pointer -fsanitize'
	# musl's types differ in sign, and GCC 7 warns of conversions that lose nothing.
	local other_libc='CFLAGS=-O2 -Werror -Wno-conversion -Wno-sign-conversion'
	case $1 in
	default) options=(--with-verbs) ;;
	demo) options=(--without-verbs --without-cunit CFLAGS=-O2) ;;
	clang) options=(--without-verbs --without-cunit CC=clang CFLAGS=-O2) ;;
	demo-verbs) options=(--with-verbs --without-cunit CFLAGS=-O2) ;;
	# Beside ASan, GCC's UBSan ignores log_path. A trap makes ASan write the report instead.
	asan) options=(--with-verbs "$sanitized=address,undefined -fsanitize-undefined-trap-on-error") ;;
	tsan) options=(--with-verbs "$sanitized=thread") ;;
	fuzz) options=(--without-verbs --without-cunit CC=clang "$sanitized=fuzzer-no-link,address,undefined -fno-sanitize-recover=all") ;;
	coverage) options=(--with-verbs 'CFLAGS=-O0 -g --coverage -fprofile-update=atomic') ;;
	aarch64) options=(--host=aarch64-linux-gnu --without-verbs --with-cunit 'CFLAGS=-O2 -g1 -Werror' "CUNIT_CFLAGS=-I$cross_root/usr/include"
		"CUNIT_LIBS=-L$cross_root/usr/lib/aarch64-linux-gnu -lcunit") ;;
	# Unlike DT_RUNPATH, DT_RPATH also serves what libc itself loads.
	glibc-2.17) options=(--with-verbs --with-cunit "CC=$old_root/bin/x86_64-conda-linux-gnu-gcc" "$other_libc"
		"LDFLAGS=-Wl,--dynamic-linker=$old_sysroot/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,$old_sysroot/lib64"
		"PKG_CONFIG_LIBDIR=$old_root/lib/pkgconfig" "CUNIT_CFLAGS=-I$old_root/cunit" "CUNIT_LIBS=-L$old_root/cunit -lcunit") ;;
	musl) options=(--without-verbs --with-cunit CC=musl-gcc "$other_libc" "CPPFLAGS=-isystem $musl_root/include"
		"CUNIT_CFLAGS=-I$musl_root/cunit" "CUNIT_LIBS=$musl_root/fortify.o -L$musl_root/cunit -lcunit") ;;
	lint-gcc) options=(--with-verbs CC=gcc 'CFLAGS=-O2 -Werror') ;;
	lint-clang) options=(--with-verbs CC=clang 'CFLAGS=-O0 -Werror') ;;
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

# no_arguments DESCRIPTION "$@": for a command that takes none.
no_arguments() {
	[ $# != 1 ] || return 0
	printf 'Usage: ./run %s\n%s\n' "${0##*/}" "$1"
	[[ $2 == -h || $2 == --help ]] || exit 2
	exit 0
}

bootstrap() {
	mkdir -p build
	[[ -x configure && -f Makefile.in ]] || quietly build/autogen.log ./autogen.sh
}

configure_variant() {
	local options directory=$PWD/build/$1
	variant_options "$1" || return
	options+=(--prefix="$directory/prefix")
	bootstrap || return
	mkdir -p "$directory"
	[[ -f $directory/Makefile && $(cat "$directory/options" 2>/dev/null) == "${options[*]}" ]] && return
	rm -rf "$directory"
	mkdir "$directory"
	(cd "$directory" && quietly configure.log ../../configure "${options[@]}") || return
	echo "${options[*]}" >"$directory/options"
}

# record_compilation MAKE_ARGUMENT...: adds what make compiles to build/lint-clang/compile_commands.json.
record_compilation() {
	local build=build/lint-clang
	# What has been built without bear would not be built again.
	[ -f $build/compile_commands.json ] || rm -rf $build
	configure_variant lint-clang &&
		quietly $build/make.log bear --append --output $build/compile_commands.json -- make -k -C $build "$@"
}

# Empties a directory, and puts the release tarball there.
make_tarball() { # DIRECTORY
	configure_variant default || return
	rm -rf "$1" build/default/dapple-*.tar.gz
	mkdir -p "$1"
	quietly "$1/dist.log" make -C build/default dist && mv build/default/dapple-*.tar.gz "$1"
}

# Builds an earlier commit's software provider, and sets $PREVIOUS to its prefix.
build_previous() { # [COMMIT]
	rm -rf build/previous
	mkdir -p build/previous
	git archive "${1:-2e77b8d}" | tar -x -C build/previous
	(cd build/previous && bash -c '. test/scripts/build.sh; build_variant demo')
	export PREVIOUS=$PWD/build/previous/build/demo/prefix
}

# Builds a variant and installs it into an empty prefix. Only some have all the uninstalled tests.
build_variant() {
	local goal=(all)
	[[ $1 != default && $1 != coverage && $1 != aarch64 ]] || goal=(check TESTS=)
	[[ $1 != ?san ]] || goal=(all-am test/faults/{,driver-}faults test/unit/unit libtest-{adapter,lids}.la)
	[[ $1 != fuzz ]] || goal=(all-am fuzzers)
	echo "Building in build/$1"
	configure_variant "$1" || return
	rm -rf "build/$1/prefix"
	quietly "build/$1/make.log" make -C "build/$1" "${goal[@]}" &&
		quietly "build/$1/install.log" make -C "build/$1" -j1 install
}
