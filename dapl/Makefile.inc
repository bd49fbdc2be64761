# nodelete: stale handles point into a provider, and fork() calls its handlers.
PROVIDER_LDFLAGS = -version-info 2:0:0 -Wl,-z,nodelete -Wl,--version-script=$(srcdir)/dapl/provider.map
EXTRA_DIST += dapl/provider.map

include dapl/core/Makefile.inc
include dapl/ip/Makefile.inc
include dapl/os/Makefile.inc
include dapl/soft/Makefile.inc
if HAVE_VERBS
include dapl/verbs/Makefile.inc
endif
