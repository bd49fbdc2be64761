check_PROGRAMS += test/faults/faults
test_faults_faults_LDADD = libconform.la libsupport.la libdat2.la $(CUNIT_LIBS)
test_faults_faults_LDFLAGS = -no-install
test_faults_faults_SOURCES = \
	test/faults/crowd.c \
	test/faults/early.c \
	test/faults/faults.c \
	test/faults/faults.h \
	test/faults/flag.c \
	test/faults/messages.c \
	test/faults/network.c \
	test/faults/peer.c \
	test/faults/process.c \
	test/faults/signals.c \
	test/faults/soak.c

check_PROGRAMS += test/faults/failing-calls
test_faults_failing_calls_LDADD = libsupport.la libdat2.la -ldl
test_faults_failing_calls_LDFLAGS = -no-install -export-dynamic
test_faults_failing_calls_SOURCES = test/faults/failing_calls.c test/faults/interpose.c test/faults/interpose.h

check_PROGRAMS += test/faults/unload
test_faults_unload_LDADD = -ldl
test_faults_unload_SOURCES = test/faults/unload.c
