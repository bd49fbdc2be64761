check_PROGRAMS += test/faults/faults
test_faults_faults_LDADD = libconform.la libsupport.la libdat2.la $(CUNIT_LIBS)
test_faults_faults_LDFLAGS = -no-install
test_faults_faults_SOURCES = \
	test/faults/capture.c \
	test/faults/carrier.c \
	test/faults/crowd.c \
	test/faults/endings/cases.c \
	test/faults/endings/end.c \
	test/faults/endings/oracle.c \
	test/faults/endings/plot.c \
	test/faults/endings/plot.h \
	test/faults/engines.c \
	test/faults/faults.c \
	test/faults/faults.h \
	test/faults/flag.c \
	test/faults/held.c \
	test/faults/all_to_all.c \
	test/faults/late_copy.c \
	test/faults/mapped.c \
	test/faults/messages.c \
	test/faults/network.c \
	test/faults/process.c \
	test/faults/sharing.c \
	test/faults/signals.c \
	test/faults/soak.c

if HAVE_VERBS
check_PROGRAMS += test/faults/driver-faults
test_faults_driver_faults_CFLAGS = $(AM_CFLAGS) $(VERBS_CFLAGS)
test_faults_driver_faults_LDADD = $(test_faults_faults_LDADD) $(VERBS_LIBS) -ldl
test_faults_driver_faults_LDFLAGS = -no-install -export-dynamic
test_faults_driver_faults_SOURCES = \
	test/faults/capture.c \
	test/faults/faults.c \
	test/faults/verbs/connections.c \
	test/faults/verbs/fences.c test/faults/verbs/fork.c \
	test/faults/verbs/imitate.c \
	test/faults/verbs/late_rtu.c \
	test/faults/verbs/imitate.h \
	test/faults/verbs/queues.c \
	test/faults/verbs/transfers.c \
	test/faults/wires/both.c \
	test/faults/wires/loss.c \
	test/faults/wires/raw.c \
	test/faults/wires/raw.h \
	test/faults/wires/scm.c \
	test/faults/wires/ucm.c
endif

check_PROGRAMS += test/faults/failing-calls
test_faults_failing_calls_LDADD = libsupport.la libdat2.la -ldl
test_faults_failing_calls_LDFLAGS = -no-install -export-dynamic
test_faults_failing_calls_SOURCES = test/faults/failing_calls.c test/faults/interpose.c test/faults/interpose.h

check_PROGRAMS += test/faults/unload
test_faults_unload_LDADD = -ldl
test_faults_unload_SOURCES = test/faults/unload.c
