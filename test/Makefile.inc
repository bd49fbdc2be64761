include test/tools/support/Makefile.inc
include test/tools/dtest/Makefile.inc
include test/tools/datinfo/Makefile.inc
include test/tools/datstat/Makefile.inc
include test/tools/datperf/Makefile.inc
include test/check/Makefile.inc
include test/hosts/Makefile.inc
include test/confine/Makefile.inc
include test/instructions/Makefile.inc
include test/fuzz/Makefile.inc
if HAVE_VERBS
include test/adapters/Makefile.inc
include test/wires/Makefile.inc
endif
if HAVE_CUNIT
include test/mutants/provider/Makefile.inc
include test/conformance/Makefile.inc
include test/faults/Makefile.inc
include test/unit/Makefile.inc
endif

# Only a directory in which nothing is built may be named whole.
EXTRA_DIST += test/abi test/bench test/datconf test/fuzz/seeds test/libcs test/model test/mutants/choose.pl \
	test/mutants/judge.sh test/mutants/on_verbs.sh test/mutants/survivors.sh \
	test/scripts test/stock test/suites test/vm
