# shellcheck shell=bash
# The headers and libdat2 against those of Debian's libdapl-dev
# Packages: binutils g++ libdapl-dev perl

. test/scripts/suite.sh

! selected abi || tally test/abi/check "$prefix"
finish
