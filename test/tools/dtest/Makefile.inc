bin_PROGRAMS += dtest
dtest_CFLAGS = $(STRICT_CFLAGS)
dtest_LDADD = libsupport.la libdat2.la
dtest_SOURCES = \
	test/tools/dtest/classic_lines.c \
	test/tools/dtest/connection.c \
	test/tools/dtest/control.c \
	test/tools/dtest/data.c \
	test/tools/dtest/dtest.h \
	test/tools/dtest/greeting.c \
	test/tools/dtest/main.c \
	test/tools/dtest/message_pingpong.c \
	test/tools/dtest/options.c \
	test/tools/dtest/options.h \
	test/tools/dtest/plan.c \
	test/tools/dtest/plan.h \
	test/tools/dtest/post.c \
	test/tools/dtest/read.c \
	test/tools/dtest/report.c \
	test/tools/dtest/resources.c \
	test/tools/dtest/results.c \
	test/tools/dtest/wait.c \
	test/tools/dtest/write.c \
	test/tools/dtest/write_pingpong.c
