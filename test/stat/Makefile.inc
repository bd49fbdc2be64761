bin_PROGRAMS += datstat
datstat_CFLAGS = $(STRICT_CFLAGS)
datstat_LDADD = libsupport.la libdat2.la
datstat_SOURCES = \
	test/stat/hints.c \
	test/stat/main.c \
	test/stat/report_json.c \
	test/stat/report_text.c \
	test/stat/sample.c \
	test/stat/stat.h
