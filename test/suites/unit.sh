# shellcheck shell=bash
# The internals, and every sample dat.conf

. test/scripts/suite.sh

! selected unit || tally "$BUILD/test/unit/unit"
finish
