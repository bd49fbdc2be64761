# shellcheck shell=bash
# What ./run release tests, as root in a throw-away Debian. It installs and removes packages.
# shellcheck source=test/scripts/dtest.sh
. test/scripts/dtest.sh
# shellcheck source=test/scripts/packages.sh
. test/scripts/packages.sh

export DEBIAN_FRONTEND=noninteractive
debs=/srv/packages dapl=(dapl2-utils libdapl-dev libdapl2)

logged() { # NAME COMMAND...
	"${@:2}" &>>"$tmp/$1.log" || fail "${*:2} exited with status $?"
}

readme_command() {
	logged run ./run "$1" && tail -n 1 "$tmp/run.log" | disguise_totals
}

works_in() { # PREFIX
	local flags
	plain_dtest_pair "$1/bin/dtest" -P dapple-local || return
	logged datconform "$1/bin/datconform" -P dapple-tcp --jobs 4 --timeout-scale 2 || return
	tail -n 1 "$tmp/datconform.log" | disguise_totals
	read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs dat2)
	logged example gcc "$1/share/doc/dapple/examples/hello.c" "${flags[@]}" -o "$tmp/hello" &&
		logged example "$tmp/hello" dapple-local && printed example '^Hello, RDMA$'
}

# By the commands of the manual, and with the source gone afterwards.
installs_from() { # DIRECTORY
	rm -rf /opt/dapple
	# shellcheck disable=SC2016 # They are Markdown's.
	sed -n '/^```sh/,/^```$/{/^```/!p}' doc/installing.md >"$tmp/commands"
	[ -x "$1/configure" ] && sed -i '/not in a release tarball/d' "$tmp/commands"
	logged install env -C "$1" MAKEFLAGS="-j$(nproc)" bash -e "$tmp/commands" && rm -rf "$1" && works_in /opt/dapple
}

from_tarball() {
	mkdir "$tmp/tarball" && tar -xf "$debs"/dapple-*.tar.gz -C "$tmp/tarball" --strip-components=1 &&
		installs_from "$tmp/tarball"
}

# As a distribution's builder would.
check_as_nobody() {
	local tree=/srv/nobody as=(setpriv --reuid nobody --regid nogroup --clear-groups)
	mkdir "$tree" && tar -xf "$debs"/dapple-*.tar.gz -C "$tree" --strip-components=1 && chown -R nobody "$tree" || return
	logged build "${as[@]}" env -C "$tree" sh -c "./configure && make -j$(nproc)" || return
	local began=$SECONDS
	logged make-check "${as[@]}" make -C "$tree" -j"$(nproc)" check && printed make-check '^# PASS: +[1-9][0-9]{3}' || return
	echo "make check took $((SECONDS - began)) s:" "$(grep -E '^# (PASS|SKIP|FAIL):' "$tmp/make-check.log" | xargs)"
}

from_git() {
	git clone --quiet "file://$PWD" "$tmp/clone" && installs_from "$tmp/clone"
}

not_installed() { # PACKAGE...
	local package
	for package; do
		! is_installed "$package" || fail "$package is installed" || return
	done
}

packages_replace_dapl() {
	cp /etc/dat.conf "$tmp/dat.conf"
	logged apt apt-get -y install "$debs"/*.deb && not_installed libdapl-dev libdapl2 || return
	cmp /etc/dat.conf "$tmp/dat.conf" || fail "dat.conf was changed" || return
	datinfo --suggest >>/etc/dat.conf && works_in /usr && are_intact libdapple2
}

# dpkg --verify exits with 0 whatever it finds. It follows diversions.
are_intact() { # PACKAGE...
	local package
	for package; do
		is_installed "$package" || fail "$package is not installed" || return
	done
	dpkg --verify "$@" &>"$tmp/verify.log"
	never_printed verify .
}

both_utils_work() {
	are_intact dapl2-utils dapple-utils || return
	logged versions dtest --version && logged versions datstat --version &&
		printed versions '^dtest \(Dapple\)' '^datstat \(Dapple\)' || return
	[ -x /usr/bin/dtest.dapl ] || fail "DAPL's dtest is gone" || return
	logged dapltest timeout 60 dapltest -T L -D dapple-local -m 10 limit_pz && printed dapltest 'PZ.*: *10$'
}

# In either order, and after a reinstallation.
utils_beside_dapl() {
	both_utils_work && logged apt dpkg --install "$debs"/dapple-utils_*.deb && both_utils_work &&
		logged apt apt-get -y purge dapl2-utils && are_intact dapple-utils &&
		logged apt apt-get -y install dapl2-utils && both_utils_work
}

removal_restores_dapl() {
	logged apt apt-get -y remove dapple-utils && are_intact dapl2-utils || return
	dpkg-divert --list >"$tmp/diversions.log" && never_printed diversions dapple
}

packages_without_verbs() {
	logged apt apt-get -y purge "${dapl[@]}" libdapple2 libibverbs1 &&
		logged apt apt-get -y --no-install-recommends install "$debs"/{libdapple2,libdapple-dev,dapple-utils}_*.deb &&
		not_installed libdapple-verbs libibverbs1 && works_in /usr || return
	logged apt apt-get -y purge libdapple2 || return
	[ ! -e /etc/dat.conf ] || fail "dat.conf was left behind"
}

check readme-demo readme_command demo
! $WITH_TESTS || check readme-test readme_command test
need_packages git libcunit1-dev libibverbs-dev librdmacm-dev "${dapl[@]}"
check tarball from_tarball
check tarball-make-check check_as_nobody
check git from_git
check packages-replace-dapl packages_replace_dapl
check packages-beside-dapl-utils utils_beside_dapl
check packages-removal removal_restores_dapl
check packages-without-verbs packages_without_verbs
finish
