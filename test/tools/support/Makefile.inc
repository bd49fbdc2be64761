# Shared by the tools, which link libdat2.la after it.
noinst_LTLIBRARIES += libsupport.la
libsupport_la_CFLAGS = $(STRICT_CFLAGS)
libsupport_la_LIBADD = libnames.la
libsupport_la_SOURCES = \
	test/tools/support/adapter.c test/tools/support/adapter.h \
	test/tools/support/describe.c test/tools/support/describe.h \
	test/tools/support/escape.c test/tools/support/escape.h \
	test/tools/support/json_reader.c test/tools/support/json_reader.h \
	test/tools/support/must.h \
	test/tools/support/pattern.c test/tools/support/pattern.h \
	test/tools/support/side_channel.c test/tools/support/side_channel.h \
	test/tools/support/tool.c test/tools/support/tool.h
