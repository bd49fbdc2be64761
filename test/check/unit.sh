# shellcheck shell=bash
# The internals, every sample dat.conf, and the software provider against a raw peer

. test/scripts/suite.sh

need_cunit "$BUILD/test/unit/unit"
! selected unit || tally "$BUILD/test/unit/unit"
finish
