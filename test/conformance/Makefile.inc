# All but the cases: test/faults has cases of its own.
noinst_LTLIBRARIES += libconform.la
libconform_la_CFLAGS = $(STRICT_CFLAGS) $(CUNIT_CFLAGS)
libconform_la_LIBADD = libdatconf.la
libconform_la_SOURCES = \
	test/conformance/main.c \
	test/conformance/requirement_table.c \
	test/conformance/harness/catalog.c \
	test/conformance/harness/catalog.h \
	test/conformance/harness/causes.c \
	test/conformance/harness/causes.h \
	test/conformance/harness/compare.c \
	test/conformance/harness/compare.h \
	test/conformance/harness/ends.c \
	test/conformance/harness/ends.h \
	test/conformance/harness/identity.c \
	test/conformance/harness/identity.h \
	test/conformance/harness/known.c \
	test/conformance/harness/known.h \
	test/conformance/harness/report.c \
	test/conformance/harness/report.h \
	test/conformance/harness/report_ci.c \
	test/conformance/harness/report_html.c \
	test/conformance/harness/report_text.c \
	test/conformance/harness/requirements.c \
	test/conformance/harness/requirements.h \
	test/conformance/harness/role.c \
	test/conformance/harness/role.h \
	test/conformance/harness/runner.c \
	test/conformance/harness/runner.h \
	test/conformance/harness/settings.c \
	test/conformance/harness/settings.h \
	test/conformance/harness/standing.c \
	test/conformance/harness/standing.h \
	test/conformance/fixture/backlog.c \
	test/conformance/fixture/backlog.h \
	test/conformance/fixture/cno.c \
	test/conformance/fixture/cno.h \
	test/conformance/fixture/datagram.c \
	test/conformance/fixture/datagram.h \
	test/conformance/fixture/draw.c \
	test/conformance/fixture/draw.h \
	test/conformance/fixture/dto.c \
	test/conformance/fixture/dto.h \
	test/conformance/fixture/exits.c \
	test/conformance/fixture/exits.h \
	test/conformance/fixture/expect.c \
	test/conformance/fixture/expect.h \
	test/conformance/fixture/feature.c \
	test/conformance/fixture/feature.h \
	test/conformance/fixture/file.c \
	test/conformance/fixture/file.h \
	test/conformance/fixture/network.c \
	test/conformance/fixture/network.h \
	test/conformance/fixture/object.c \
	test/conformance/fixture/object.h \
	test/conformance/fixture/pause.c \
	test/conformance/fixture/pause.h \
	test/conformance/fixture/peer.c \
	test/conformance/fixture/peer.h \
	test/conformance/fixture/process.c \
	test/conformance/fixture/process.h \
	test/conformance/fixture/region.c \
	test/conformance/fixture/region.h \
	test/conformance/fixture/relay.c \
	test/conformance/fixture/relay.h \
	test/conformance/fixture/shortage.c \
	test/conformance/fixture/shortage.h \
	test/conformance/fixture/side.c \
	test/conformance/fixture/side.h \
	test/conformance/fixture/srq.c \
	test/conformance/fixture/srq.h \
	test/conformance/fixture/tcp.c \
	test/conformance/fixture/tcp.h \
	test/conformance/fixture/waiter.c \
	test/conformance/fixture/waiter.h \
	test/conformance/fixture/window.c \
	test/conformance/fixture/window.h

bin_PROGRAMS += datconform
datconform_CFLAGS = $(STRICT_CFLAGS)
datconform_LDADD = libconform.la libsupport.la libdat2.la $(CUNIT_LIBS) -ldl
datconform_SOURCES = \
	test/conformance/cases/answers.c \
	test/conformance/cases/arguments.c \
	test/conformance/cases/async.c \
	test/conformance/cases/atomics.c \
	test/conformance/cases/attempt.c \
	test/conformance/cases/attributes.c \
	test/conformance/cases/backlog.c \
	test/conformance/cases/cancel.c \
	test/conformance/cases/cases.h \
	test/conformance/cases/cno.c \
	test/conformance/cases/connection.c \
	test/conformance/cases/counters.c \
	test/conformance/cases/crowd.c \
	test/conformance/cases/daemon.c \
	test/conformance/cases/datagram.c \
	test/conformance/cases/departures.c \
	test/conformance/cases/duplex.c \
	test/conformance/cases/early.c \
	test/conformance/cases/ending.c \
	test/conformance/cases/entry.c \
	test/conformance/cases/ep.c \
	test/conformance/cases/evd.c \
	test/conformance/cases/failure.c \
	test/conformance/cases/fallback.c \
	test/conformance/cases/fates.c \
	test/conformance/cases/file.c \
	test/conformance/cases/flags.c \
	test/conformance/cases/fork.c \
	test/conformance/cases/freeing.c \
	test/conformance/cases/handshake.c \
	test/conformance/cases/host.c \
	test/conformance/cases/ia.c \
	test/conformance/cases/interrupted.c \
	test/conformance/cases/invalidate.c \
	test/conformance/cases/listen.c \
	test/conformance/cases/lookup.c \
	test/conformance/cases/many.c \
	test/conformance/cases/mapping.c \
	test/conformance/cases/memory.c \
	test/conformance/cases/model.c \
	test/conformance/cases/modify.c \
	test/conformance/cases/offers.c \
	test/conformance/cases/order.c \
	test/conformance/cases/overlap.c \
	test/conformance/cases/parting.c \
	test/conformance/cases/pause.c \
	test/conformance/cases/process.c \
	test/conformance/cases/protection.c \
	test/conformance/cases/read_into.c \
	test/conformance/cases/registry.c \
	test/conformance/cases/regroup.c \
	test/conformance/cases/relay.c \
	test/conformance/cases/release.c \
	test/conformance/cases/rmr.c \
	test/conformance/cases/service.c \
	test/conformance/cases/shortage.c \
	test/conformance/cases/signals.c \
	test/conformance/cases/silence.c \
	test/conformance/cases/sleepers.c \
	test/conformance/cases/slow_agent.c \
	test/conformance/cases/srq.c \
	test/conformance/cases/state.c \
	test/conformance/cases/stranger.c \
	test/conformance/cases/stream.c \
	test/conformance/cases/subtypes.c \
	test/conformance/cases/transfer.c \
	test/conformance/cases/unwanted.c \
	test/conformance/cases/vectors.c \
	test/conformance/cases/watermark.c \
	test/conformance/cases/wear.c \
	test/conformance/fixture/late_calls.c

EXTRA_DIST += test/conformance/first-release.json \
	test/conformance/known-failures/rdma_cm.txt test/conformance/known-failures/rxe.txt \
	test/conformance/known-failures/scm.txt test/conformance/known-failures/siw.txt
