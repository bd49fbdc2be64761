check_LTLIBRARIES += libtest-lids.la
libtest_lids_la_SOURCES = test/wires/lids.c
libtest_lids_la_CFLAGS = $(AM_CFLAGS) $(VERBS_CFLAGS) -fvisibility=hidden
libtest_lids_la_LDFLAGS = -module -avoid-version -rpath $(libdir) -Wl,-z,defs
libtest_lids_la_LIBADD = -ldl
