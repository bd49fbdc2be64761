# shellcheck shell=bash
# Every case of datconform on the software provider, over TCP

. test/scripts/conformance.sh

need_cunit "$bin/datconform"
own_network
soft_run dapple-tcp
finish
