bin_PROGRAMS += datperf
datperf_CFLAGS = $(STRICT_CFLAGS)
datperf_LDADD = libsupport.la libdat2.la
datperf_SOURCES = \
	test/tools/datperf/end.c \
	test/tools/datperf/main.c \
	test/tools/datperf/measure.c \
	test/tools/datperf/options.c \
	test/tools/datperf/perf.h \
	test/tools/datperf/report.c \
	test/tools/datperf/threads.c \
	test/tools/datperf/traffic.c

check_PROGRAMS += test/tools/datperf/floor
test_tools_datperf_floor_SOURCES = test/tools/datperf/floor.c
test_tools_datperf_floor_LDADD = libsupport.la libdat2.la
test_tools_datperf_floor_LDFLAGS = -no-install

check_PROGRAMS += test/tools/datperf/scale
test_tools_datperf_scale_SOURCES = test/tools/datperf/scale.c
test_tools_datperf_scale_LDADD = libsupport.la libdat2.la
test_tools_datperf_scale_LDFLAGS = -no-install
