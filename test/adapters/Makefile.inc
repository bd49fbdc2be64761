check_LTLIBRARIES += libtest-adapter.la
libtest_adapter_la_SOURCES = \
	test/adapters/cm.c \
	test/adapters/cm_events.c \
	test/adapters/cq.c \
	test/adapters/device.c \
	test/adapters/post.c \
	test/adapters/profiles.c \
	test/adapters/profiles.h \
	test/adapters/qp.c \
	test/adapters/settings.c \
	test/adapters/shim.c \
	test/adapters/shim.h \
	test/adapters/srq.c \
	test/adapters/timer.c \
	test/adapters/windows.c
# It is preloaded into shells too, so it loads rdma-core only when that is first called.
libtest_adapter_la_CFLAGS = $(AM_CFLAGS) $(VERBS_CFLAGS) -fvisibility=hidden
libtest_adapter_la_LDFLAGS = -module -avoid-version -rpath $(libdir) -Wl,-z,defs
libtest_adapter_la_LIBADD = -ldl

check_PROGRAMS += test/adapters/adapter-rows
test_adapters_adapter_rows_SOURCES = \
	test/adapters/profiles.c \
	test/adapters/rows/connections.c \
	test/adapters/rows/fixture.c \
	test/adapters/rows/limits.c \
	test/adapters/rows/main.c \
	test/adapters/rows/rows.h \
	test/adapters/rows/transfers.c
test_adapters_adapter_rows_CFLAGS = $(AM_CFLAGS) $(VERBS_CFLAGS)
test_adapters_adapter_rows_LDADD = $(VERBS_LIBS) -lmlx5 -ldl
