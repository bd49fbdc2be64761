bin_PROGRAMS += datstat
datstat_CFLAGS = $(STRICT_CFLAGS)
datstat_LDADD = libsupport.la libdat2.la
datstat_SOURCES = \
	test/tools/datstat/hints.c \
	test/tools/datstat/main.c \
	test/tools/datstat/report_json.c \
	test/tools/datstat/report_text.c \
	test/tools/datstat/sample.c \
	test/tools/datstat/stat.h
