# shellcheck shell=bash
# The programs of doc/examples on RoCE and on iWARP
# Needs: rdma
# Timeout: 250

. test/scripts/examples.sh

stack=ours
for fabric in ib iwarp; do
	use_device $fabric
	check "$fabric-hello" hello
	check "$fabric-out-and-back" out_and_back 5000001
	check "$fabric-survives-clients" survives_clients 2000000 3
done
finish
