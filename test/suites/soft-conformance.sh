# shellcheck shell=bash
# datconform on the software provider's other forms: strict, with CRCs, on IPv6, without direct copies, and mapped
# Packages: iproute2
# Timeout: 300

. test/scripts/conformance.sh

own_network
soft_run dapple-local 'lo strict=on' --level required
soft_forms 3
finish
