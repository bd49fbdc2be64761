# shellcheck shell=bash
# datconform on the software provider: TCP, with CRCs and on IPv6; shared memory, with and without direct copies, and mapped
# Packages: iproute2
# Timeout: 300

. test/scripts/conformance.sh

own_network
soft_conformance
finish
