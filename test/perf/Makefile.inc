bin_PROGRAMS += datperf
datperf_CFLAGS = $(STRICT_CFLAGS)
datperf_LDADD = libsupport.la libdat2.la
datperf_SOURCES = \
	test/perf/end.c \
	test/perf/main.c \
	test/perf/measure.c \
	test/perf/options.c \
	test/perf/perf.h \
	test/perf/report.c \
	test/perf/threads.c \
	test/perf/traffic.c

check_PROGRAMS += test/perf/floor
test_perf_floor_SOURCES = test/perf/floor.c
test_perf_floor_LDADD = libsupport.la libdat2.la
test_perf_floor_LDFLAGS = -no-install

check_PROGRAMS += test/perf/scale
test_perf_scale_SOURCES = test/perf/scale.c
test_perf_scale_LDADD = libsupport.la libdat2.la
test_perf_scale_LDFLAGS = -no-install
