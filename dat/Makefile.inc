dat2includedir = $(includedir)/dat2
dat2include_HEADERS = \
	dat/include/dat2/dat.h \
	dat/include/dat2/dat_error.h \
	dat/include/dat2/dat_ib_extensions.h \
	dat/include/dat2/dat_platform_specific.h \
	dat/include/dat2/dat_redirection.h \
	dat/include/dat2/dat_registry.h \
	dat/include/dat2/dat_vendor_specific.h \
	dat/include/dat2/udat.h \
	dat/include/dat2/udat_config.h \
	dat/include/dat2/udat_redirection.h \
	dat/include/dat2/udat_vendor_specific.h

# DAT 1.2, for source only. Its binaries have other layouts, so there is no libdat.so.1.
datincludedir = $(includedir)/dat
datinclude_HEADERS = \
	dat/include/dat/dat.h \
	dat/include/dat/dat12.h \
	dat/include/dat/dat_error.h \
	dat/include/dat/dat_platform_specific.h \
	dat/include/dat/udat.h

install-exec-hook:
	ln -sf libdat2.so.2 '$(DESTDIR)$(libdir)/libdat.so'

uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/libdat.so'

# The reader of dat.conf, for whatever needs it without the rest of the registry.
noinst_LTLIBRARIES += libdatconf.la
libdatconf_la_CPPFLAGS = $(AM_CPPFLAGS) -DSYSCONFDIR='"$(sysconfdir)"'
libdatconf_la_CFLAGS = $(LIBRARY_CFLAGS)
libdatconf_la_SOURCES = dat/conf.h dat/conf_decode.c dat/conf_file.c dat/conf_parse.c

lib_LTLIBRARIES += libdat2.la
libdat2_la_CFLAGS = $(LIBRARY_CFLAGS)
libdat2_la_SOURCES = \
	dat/dat12.c \
	dat/dispatch.c dat/dispatch.h \
	dat/ia.c \
	dat/ia_number.c dat/ia_number.h \
	dat/library.c dat/library.h \
	dat/registry.c dat/registry.h \
	dat/search.c dat/search.h \
	dat/strerror.c
libdat2_la_LIBADD = libdatconf.la libcommon.la -ldl
# nodelete: providers stay loaded and point into the registry, so dlclose must leave it mapped.
libdat2_la_LDFLAGS = -version-info 2:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/dat/libdat2.map
EXTRA_libdat2_la_DEPENDENCIES = dat/libdat2.map
EXTRA_DIST += dat/libdat2.map
