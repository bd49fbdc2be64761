bin_PROGRAMS += dtest
dtest_CFLAGS = $(STRICT_CFLAGS)
dtest_LDADD = libsupport.la libdat2.la
dtest_SOURCES = \
	test/dtest/classic_lines.c \
	test/dtest/connection.c \
	test/dtest/control.c \
	test/dtest/data.c \
	test/dtest/dtest.h \
	test/dtest/greeting.c \
	test/dtest/main.c \
	test/dtest/message_pingpong.c \
	test/dtest/options.c \
	test/dtest/options.h \
	test/dtest/plan.c \
	test/dtest/plan.h \
	test/dtest/post.c \
	test/dtest/read.c \
	test/dtest/report.c \
	test/dtest/resources.c \
	test/dtest/results.c \
	test/dtest/wait.c \
	test/dtest/write.c \
	test/dtest/write_pingpong.c
