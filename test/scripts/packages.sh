# shellcheck shell=bash
# Installs the Debian packages that a command needs and the machine lacks.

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

# need_packages PACKAGE...
need_packages() {
	local package missing=()
	if ! command -v apt-get >/dev/null; then
		echo "There is no apt-get here. Going on as if this system's equivalents of these" \
			"Debian packages were installed: $*" >&2
		return 0
	fi
	for package; do
		[[ " ${missing[*]} " == *" $package "* ]] || is_installed "$package" || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	echo "Installing ${missing[*]}" >&2
	local install=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300
		install --no-install-recommends "${missing[@]}")
	# One unreachable source fails the update, yet the install may not need it.
	update_package_lists || true
	as_root "${install[@]}" >/dev/null </dev/null && return
	echo "Could not install: ${missing[*]}" >&2
	return 1
}
