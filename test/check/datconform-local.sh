# shellcheck shell=bash
# Every case of datconform on the software provider, in shared memory

. test/scripts/conformance.sh

need_cunit "$bin/datconform"
own_network
soft_run dapple-local
finish
