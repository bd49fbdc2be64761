# These link only in the build variant "fuzz".
EXTRA_PROGRAMS = test/fuzz/conf test/fuzz/dtest test/fuzz/iwarp test/fuzz/scm test/fuzz/shm test/fuzz/ucm
FUZZ_LINKING = -no-install -Wc,-fsanitize=fuzzer
FUZZ_TARGET = test/fuzz/fuzz.c test/fuzz/fuzz.h test/fuzz/target.c test/fuzz/target.h \
	test/unit/raw_peer.c test/unit/rig.c dapl/soft/tcp/crc32c.c

.PHONY: fuzzers
fuzzers: $(EXTRA_PROGRAMS)

test_fuzz_conf_SOURCES = test/fuzz/conf.c test/fuzz/fuzz.c
test_fuzz_conf_LDADD = libdatconf.la
test_fuzz_conf_LDFLAGS = $(FUZZ_LINKING)

test_fuzz_dtest_SOURCES = test/fuzz/dtest.c test/fuzz/fuzz.c test/tools/dtest/greeting.c test/tools/dtest/plan.c
test_fuzz_dtest_LDADD = libsupport.la libdat2.la
test_fuzz_dtest_LDFLAGS = $(FUZZ_LINKING)

test_fuzz_iwarp_SOURCES = test/fuzz/iwarp.c $(FUZZ_TARGET)
test_fuzz_iwarp_LDADD = libdat2.la
test_fuzz_iwarp_LDFLAGS = $(FUZZ_LINKING)

FUZZ_CM = test/fuzz/cm.h test/fuzz/fuzz.c dapl/verbs/cm/message.c

test_fuzz_scm_SOURCES = test/fuzz/scm.c $(FUZZ_CM)
test_fuzz_scm_LDFLAGS = $(FUZZ_LINKING)

test_fuzz_ucm_SOURCES = test/fuzz/ucm.c $(FUZZ_CM)
test_fuzz_ucm_LDFLAGS = $(FUZZ_LINKING)

test_fuzz_shm_SOURCES = test/fuzz/shm.c $(FUZZ_TARGET)
test_fuzz_shm_LDADD = libdat2.la
test_fuzz_shm_LDFLAGS = $(FUZZ_LINKING)
