# Shared by the tools, which link libdat2.la after it.
noinst_LTLIBRARIES += libsupport.la
libsupport_la_CFLAGS = $(STRICT_CFLAGS)
libsupport_la_LIBADD = libnames.la
libsupport_la_SOURCES = \
	test/support/adapter.c test/support/adapter.h \
	test/support/describe.c test/support/describe.h \
	test/support/escape.c test/support/escape.h \
	test/support/json_reader.c test/support/json_reader.h \
	test/support/must.h \
	test/support/pattern.c test/support/pattern.h \
	test/support/side_channel.c test/support/side_channel.h \
	test/support/tool.c test/support/tool.h
