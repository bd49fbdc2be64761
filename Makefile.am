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
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy .shellcheckrc CONTRIBUTING.md LICENSE autogen.sh dat.conf debian rpm run

include dat/common/Makefile.inc
include dat/Makefile.inc
include dapl/Makefile.inc
include test/Makefile.inc
include doc/Makefile.inc

pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = dat.pc dat2.pc
CLEANFILES += $(nodist_pkgconfig_DATA)
EXTRA_DIST += dat/dat.pc.in dat/dat2.pc.in

# Outside the system's directories a program needs a run path, or it would load the system's libdat2.
%.pc: dat/%.pc.in Makefile
	$(AM_V_GEN)case '$(libdir)' in /lib* | /usr/lib*) rpath= ;; *) rpath=' -Wl,-rpath,$${libdir}' ;; esac; \
	sed -e 's|@libdir[@]|$(libdir)|; s|@includedir[@]|$(includedir)|; s|@version[@]|$(VERSION)|' \
		-e "s|@rpath[@]|$$rpath|" $< >$@

# An administrator's dat.conf is never replaced.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)'
	test -e '$(DESTDIR)$(sysconfdir)/dat.conf' || \
		$(INSTALL_DATA) '$(srcdir)/dat.conf' '$(DESTDIR)$(sysconfdir)/dat.conf'

uninstall-local: uninstall-man-links
	! cmp -s '$(srcdir)/dat.conf' '$(DESTDIR)$(sysconfdir)/dat.conf' || rm '$(DESTDIR)$(sysconfdir)/dat.conf'
