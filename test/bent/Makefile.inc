check_LTLIBRARIES += libtest-bent.la
libtest_bent_la_SOURCES = test/bent/bent.c test/bent/bent.h \
	test/bent/connections.c test/bent/limited.c test/bent/objects.c test/bent/transfers.c
libtest_bent_la_LDFLAGS = -module -avoid-version -rpath $(libdir) -Wl,-z,nodelete \
	-Wl,--wrap=dat_registry_add_provider
libtest_bent_la_LIBADD = $(libdapple_soft_la_LIBADD)
