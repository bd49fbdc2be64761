check_LTLIBRARIES += libtest-mutant.la
libtest_mutant_la_SOURCES = test/mutants/provider/mutant.c test/mutants/provider/mutant.h \
	test/mutants/provider/connections.c test/mutants/provider/limited.c test/mutants/provider/objects.c test/mutants/provider/transfers.c
libtest_mutant_la_LDFLAGS = -module -avoid-version -rpath $(libdir) -Wl,-z,nodelete \
	-Wl,--wrap=dat_registry_add_provider
libtest_mutant_la_LIBADD = $(libdapple_soft_la_LIBADD)
