# shellcheck shell=bash
# Installs the Debian packages that a command needs and the machine lacks. Elsewhere it names them.

# What test/vm/image needs to make the guest's image, and test/vm/run to start it.
# shellcheck disable=SC2034 # They use it.
guest_packages=(cpio gcc ibverbs-providers iproute2 kmod libelf1 make qemu-system-x86 xz-utils)

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		echo "This needs root, and there is no sudo. As root, run: $*" >&2
		return 1
	fi
}

update_package_lists() {
	as_root apt-get -qq update
}

# use_private_lists DIRECTORY SETTING...: from here on apt downloads by package lists that it keeps
# there, under those settings. The machine's own stay as they are.
use_private_lists() {
	mkdir -p "$1/lists/partial"
	export APT_CONFIG=$1/apt.conf
	printf '%s;\n' "Dir::State::lists \"$1/lists\"" "Dir::Cache \"$1\"" 'Dir::State::status "/dev/null"' \
		"APT::Sandbox::User \"$(id -un)\"" "${@:2}" >"$APT_CONFIG"
	apt-get -qq update || true
}

is_installed() { # PACKAGE
	[ "$(dpkg-query -Wf '${db:Status-Status}\n' "$1" 2>/dev/null | sort -u)" = installed ]
}

# rpm_name MANAGER PACKAGE: what RHEL or SUSE calls a Debian package. It fails if there is no such name.
rpm_name() {
	case $1:$2 in
	*:libc6-dev) echo glibc-devel ;;
	*:libibverbs-dev | *:librdmacm-dev) echo rdma-core-devel ;;
	*:ibverbs-providers) echo libibverbs ;;
	*:pkgconf) echo pkgconfig ;;
	*:g++) echo gcc-c++ ;;
	*:rpm) echo rpm-build ;;
	*:shellcheck) echo ShellCheck ;;
	*:xz-utils) echo xz ;;
	*:dapl2-utils) echo dapl-utils ;;
	*:libdapl2) echo dapl ;;
	*:libdapl-dev) echo dapl-devel ;;
	zypper:libcunit1-dev) echo cunit-devel ;;
	*:libcunit1-dev) echo CUnit-devel ;;
	zypper:clang-format | zypper:clang-tidy) echo clang-tools ;;
	*:clang-format | *:clang-tidy) echo clang-tools-extra ;;
	zypper:libxml2-utils) echo libxml2-tools ;;
	*:libxml2-utils) echo libxml2 ;;
	zypper:groff-base) echo groff ;;
	zypper:man-db) echo man ;;
	zypper:tshark) echo wireshark ;;
	*:tshark) echo wireshark-cli ;;
	zypper:iproute2 | zypper:procps) echo "$2" ;;
	*:iproute2) echo iproute ;;
	*:procps) echo procps-ng ;;
	*:autoconf | *:automake | *:binutils | *:clang | *:cpio | *:gcc | *:git | *:groff-base | *:jq | *:libtool | \
		*:make | *:man-db | *:perftest | *:perl | *:strace | *:util-linux | *:valgrind) echo "$2" ;;
	*) return 1 ;;
	esac
}

# Nothing is installed, as some of these are in repositories that the administrator must turn on.
name_packages() { # PACKAGE...
	local manager package name missing=() unknown=()
	for manager in dnf zypper yum ''; do
		! command -v "$manager" >/dev/null || break
	done
	for package; do
		if [ -z "$manager" ] || ! name=$(rpm_name "$manager" "$package"); then
			unknown+=("$package")
		elif [[ " ${missing[*]:-} " != *" $name "* ]] && ! rpm -q --whatprovides "$name" &>/dev/null; then
			missing+=("$name")
		fi
	done
	[ ${#missing[@]} = 0 ] || echo "Going on without some packages. As root, run: $manager install ${missing[*]}"
	[ ${#unknown[@]} = 0 ] ||
		echo "Going on as if this system's equivalents of these Debian packages were installed: ${unknown[*]}"
}

# need_packages PACKAGE...
need_packages() {
	local package missing=()
	if ! command -v apt-get >/dev/null; then
		name_packages "$@" >&2
		return 0
	fi
	for package; do
		[[ " ${missing[*]} " == *" $package "* ]] || is_installed "$package" || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	echo "Installing these Debian packages, as root: ${missing[*]}" >&2
	local install=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300
		install --no-install-recommends "${missing[@]}")
	# One unreachable source fails the update, yet the install may not need it.
	update_package_lists || true
	as_root "${install[@]}" >/dev/null </dev/null && return
	echo "Could not install: ${missing[*]}" >&2
	return 1
}
