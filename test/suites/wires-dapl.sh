# shellcheck shell=bash
# Debian's programs on scm and ucm, with DAPL 2.1.10 at one end (imitated LIDs)
# Needs: guest
# Packages: dapl2-utils
# Timeout: 500

. test/scripts/wires.sh

for name in scm ucm; do
	use_wire $name roce
	for pairing in 'dapl ours' 'ours dapl'; do
		# shellcheck disable=SC2086 # It is two stacks.
		short_wire_cases $pairing
	done
done
finish
