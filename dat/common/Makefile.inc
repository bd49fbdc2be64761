# Linked into the registry and into each provider, which may run under another registry.
noinst_LTLIBRARIES += libcommon.la
libcommon_la_CFLAGS = $(LIBRARY_CFLAGS)
libcommon_la_SOURCES = dat/common/log.c dat/common/log.h dat/common/tsan.h dat/common/util.h
