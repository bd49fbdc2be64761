ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir)/dat/include -I$(srcdir)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
# The libraries and installed tools are held to more than the tests are.
STRICT_CFLAGS = $(AM_CFLAGS) -Wconversion
# Packing a few stores into vectors costs the data paths more instructions than it saves.
LIBRARY_CFLAGS = $(STRICT_CFLAGS) -fvisibility=hidden -fno-plt -fno-tree-slp-vectorize

lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
bin_PROGRAMS =
check_PROGRAMS =
EXTRA_DIST = LICENSE autogen.sh dat.conf

include dat/common/Makefile.inc
include dat/Makefile.inc
include dapl/Makefile.inc
include test/Makefile.inc
include doc/Makefile.inc

# An administrator's dat.conf is never replaced.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)'
	test -e '$(DESTDIR)$(sysconfdir)/dat.conf' || \
		$(INSTALL_DATA) '$(srcdir)/dat.conf' '$(DESTDIR)$(sysconfdir)/dat.conf'

uninstall-local:
	! cmp -s '$(srcdir)/dat.conf' '$(DESTDIR)$(sysconfdir)/dat.conf' || rm '$(DESTDIR)$(sysconfdir)/dat.conf'
