# shellcheck shell=bash
# datconform on the software provider: TCP, with CRCs and on IPv6; shared memory, with and without direct copies, and mapped
# Packages: iproute2
# Timeout: 300

. test/scripts/conformance.sh

own_network
soft_run dapple-tcp
soft_run dapple-local
soft_run dapple-local 'lo strict=on' --level required
soft_forms 3
finish
