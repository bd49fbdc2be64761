bin_PROGRAMS += datinfo
datinfo_CFLAGS = $(STRICT_CFLAGS)
datinfo_LDADD = libsupport.la libdatconf.la libdat2.la
datinfo_SOURCES = \
	test/info/cause.c \
	test/info/info.h \
	test/info/main.c \
	test/info/probe.c \
	test/info/report.c \
	test/info/suggest.c \
	test/info/unused.c
