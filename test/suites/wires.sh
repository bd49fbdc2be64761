# shellcheck shell=bash
# scm and ucm with Dapple at both ends: our tools, raw peers, lost datagrams, a selection from datconform
# Needs: guest
# Timeout: 800

. test/scripts/wires.sh

for name in scm ucm; do
	use_wire $name
	check "$wire-dtest" dtest_pair '^Message ping-pong: ' ours ours
	check "$wire-datperf" datperf_runs
	wire_faults
	share 4 conformance "$wire_selection"
	use_wire $name infiniband
	wire_faults
done
lossy_ucm
finish
