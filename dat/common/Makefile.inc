noinst_LTLIBRARIES += libcommon.la libnames.la
libcommon_la_CFLAGS = $(LIBRARY_CFLAGS)
libcommon_la_SOURCES = \
	dat/common/compat.h \
	dat/common/log.c dat/common/log.h \
	dat/common/log_settings.c dat/common/log_settings.h \
	dat/common/snapshot.h \
	dat/common/tsan.h \
	dat/common/util.h

libnames_la_CFLAGS = $(LIBRARY_CFLAGS)
libnames_la_SOURCES = dat/common/names.c dat/common/names.h
