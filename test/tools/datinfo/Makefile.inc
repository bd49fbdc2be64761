bin_PROGRAMS += datinfo
datinfo_CFLAGS = $(STRICT_CFLAGS)
datinfo_LDADD = libsupport.la libdatconf.la libdat2.la
datinfo_SOURCES = \
	test/tools/datinfo/cause.c \
	test/tools/datinfo/info.h \
	test/tools/datinfo/main.c \
	test/tools/datinfo/probe.c \
	test/tools/datinfo/report.c \
	test/tools/datinfo/suggest.c \
	test/tools/datinfo/unused.c
