# shellcheck shell=bash
# Entries for DAPL's cma, scm and ucm providers, with those libraries gone
# Needs: guest
# Packages: dapl2-utils
# Timeout: 200

[ "${OWN_MOUNTS:-}" = $$ ] || OWN_MOUNTS=$$ exec unshare --mount bash "$0"

. test/stock/stock.sh

remove_old_libraries() {
	local system=/usr/lib/$HOSTTYPE-linux-gnu real=/run/tmp/real-libraries
	mkdir -p "$real" "$tmp/kept" && mount --bind "$system" "$real" && ln -s "$real"/* "$tmp/kept" &&
		rm "$tmp"/kept/libdapl* "$tmp"/kept/libdat2* && mount --bind "$tmp/kept" "$system" || return
	! compgen -G "$system/libdapl*"
}

use_device ib
CASES='' check libraries-removed remove_old_libraries
dtest=(stock_case 'Message PingPong' dtest -b 4096 -B 10)
server_stack=replaced client_stack=replaced
old_entry="libdaplofa.so.2 dapl.2.0 \"$interface 0\"" check cma "${dtest[@]}"
old_entry="libdaploscm.so.2 dapl.2.0 \"$device $port\"" check scm "${dtest[@]}"
old_entry="/usr/lib64/libdaploucm.so.2 dapl.2.0 \"$device $port\"" check ucm-by-path "${dtest[@]}"
finish
