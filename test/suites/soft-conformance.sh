# shellcheck shell=bash
# datconform on the software provider: as installed, with CRCs, and on IPv6
# Packages: iproute2
# Timeout: 300

. test/scripts/conformance.sh

own_network
soft_conformance
finish
