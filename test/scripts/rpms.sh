# shellcheck shell=bash
# What ./run rpms tests, written as a suite is.
# shellcheck source=test/scripts/dtest.sh
. test/scripts/dtest.sh

own_network
root=$tmp/root libraries=$tmp/root$(rpm --eval '%{_libdir}')
in_root=(env "LD_LIBRARY_PATH=$libraries" "DAT_OVERRIDE=$root/usr/share/dapple/dat.conf")

unpack() { # PACKAGE...
	local package
	for package; do
		rpm2cpio "$BUILD/$package"-[0-9]*.rpm | cpio --quiet -idD "$root" || fail "$package does not unpack" || return
	done
}

# DAPL's libdat2 may be installed, and must not be what is tested.
tools_use_own_library() {
	local tool
	for tool in datconform datinfo datperf datstat dtest; do
		"${in_root[@]}" ldd "$root/usr/bin/$tool" &>"$tmp/ldd.log"
		printed ldd "=> $libraries/libdat2" || return
	done
}

no_run_path() {
	readelf -d "$root"/usr/bin/* "$libraries"/*.so.2 >"$tmp/readelf.log" || fail "readelf failed" || return
	never_printed readelf 'RPATH|RUNPATH'
}

only_verbs_needs_rdma_core() {
	rpm -qp --requires "$BUILD"/dapple-verbs-[0-9]*.rpm >"$tmp/verbs.log" && printed verbs '^libibverbs' &&
		rpm -qp --requires "$BUILD"/dapple{,-utils}-[0-9]*.rpm >"$tmp/others.log" &&
		never_printed others 'ibverbs|rdmacm'
}

example_builds() {
	unpack dapple-devel || return
	gcc "$root$(rpm --eval '%{_defaultdocdir}')/dapple/examples/hello.c" -I"$root/usr/include" -L"$libraries" -ldat2 \
		-o "$tmp/hello" &>"$tmp/example.log" || fail "it does not build" || return
	"${in_root[@]}" "$tmp/hello" dapple-local &>"$tmp/example.log"
	printed example '^Hello, RDMA$'
}

mkdir "$root"
CASES='' check unpack unpack dapple dapple-utils
check own-library tools_use_own_library
check no-run-path no_run_path
check requires only_verbs_needs_rdma_core
for ia in dapple-tcp dapple-local; do
	check "$ia-dtest" plain_dtest_pair "${in_root[@]}" "$root/usr/bin/dtest" -P $ia
done
check example example_builds
finish
