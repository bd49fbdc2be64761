UNIT_CPPFLAGS = $(AM_CPPFLAGS) $(CUNIT_CFLAGS) \
	-DSAMPLES='"$(abs_srcdir)/test/datconf"' \
	-DLIBRARIES='"$(abs_builddir)/.libs"' \
	-DLOCAL_OPEN='"$(abs_builddir)/test/unit/local_open"'

check_PROGRAMS += test/unit/unit
test_unit_unit_CPPFLAGS = $(UNIT_CPPFLAGS)
test_unit_unit_SOURCES = test/unit/main.c test/unit/unit.h \
	test/unit/attempt.c \
	test/unit/backing.c \
	test/unit/blame.c \
	test/unit/closed_ia.c \
	test/unit/closing.c \
	test/unit/conf.c \
	test/unit/crc32c.c \
	test/unit/descriptors.c \
	test/unit/engine_mover.c \
	test/unit/engine_output.c \
	test/unit/engine_poll.c \
	test/unit/engine_pool.c \
	test/unit/engine_thread.c \
	test/unit/entries.c \
	test/unit/fake_clock.c test/unit/fake_clock.h \
	test/unit/fetches.c \
	test/unit/files.c \
	test/unit/handshake.c \
	test/unit/holding.c \
	test/unit/ia_number.c dat/ia_number.c \
	test/unit/interrupt.c test/unit/interrupt.h \
	test/unit/ip.c \
	test/unit/iwarp.c \
	test/unit/keys.c \
	test/unit/life.c \
	test/unit/limits.c \
	test/unit/listener.c \
	test/unit/lock.c \
	test/unit/lookup.c \
	test/unit/mapping.c \
	test/unit/maps.c \
	test/unit/mpa.c \
	test/unit/notices.c \
	test/unit/pair.c test/unit/pair.h \
	test/unit/parameters.c \
	test/unit/policy.c \
	test/unit/poller.c \
	test/unit/processes.c \
	test/unit/raw_peer.c test/unit/raw_peer.h \
	test/unit/receipt.c \
	test/unit/registry.c \
	test/unit/requests.c \
	test/unit/reserve.c \
	test/unit/rfc.c \
	test/unit/rig.c test/unit/rig.h \
	test/unit/scripted.c test/unit/scripted.h \
	test/unit/shm.c \
	test/unit/shm_channel.c \
	test/unit/shm_direct.c \
	test/unit/shm_handshake.c \
	test/unit/shm_mapped.c \
	test/unit/shm_rendezvous.c \
	test/unit/shm_ring.c \
	test/unit/shm_view.c \
	test/unit/silence.c \
	test/unit/sim.c test/unit/sim.h \
	test/unit/span.c \
	test/unit/strerror.c \
	test/unit/sys.c \
	test/unit/talk.c test/unit/talk.h \
	test/unit/thread.c \
	test/unit/timer.c \
	test/unit/transport.c \
	test/unit/window.c
test_unit_unit_LDADD = libsoft.la libcore.la libdatconf.la libcommon.la libdat2.la $(CUNIT_LIBS)
# An RPATH, which LD_LIBRARY_PATH cannot override: the test providers lie beside this libdat2.
test_unit_unit_LDFLAGS = -no-install -Wl,--disable-new-dtags
# See WRAP in unit.h. Each passes through, except in the tests that ask for it.
test_unit_unit_LDFLAGS += -Wl,--wrap=clock_gettime,--wrap=timerfd_settime,--wrap=fds_await \
	-Wl,--wrap=sched_yield,--wrap=ep_report,--wrap=syscall,--wrap=transport
EXTRA_test_unit_unit_DEPENDENCIES = test/unit/local_open libtest-foreign.la libtest-ours.la \
	libdapple-soft.la

check_PROGRAMS += test/unit/local_open
test_unit_local_open_CPPFLAGS = $(UNIT_CPPFLAGS)
test_unit_local_open_SOURCES = test/unit/local_open.c
test_unit_local_open_LDADD = -ldl

# Without -rpath, libtool makes no shared object of a library that is not installed.
check_LTLIBRARIES += libtest-foreign.la libtest-ours.la
libtest_foreign_la_SOURCES = test/unit/provider.c
libtest_foreign_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
libtest_ours_la_SOURCES = test/unit/provider.c
libtest_ours_la_CPPFLAGS = $(AM_CPPFLAGS) -DPOSE_AS_OURS
libtest_ours_la_LDFLAGS = $(libtest_foreign_la_LDFLAGS)
