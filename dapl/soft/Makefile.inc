lib_LTLIBRARIES += libdapple-soft.la
libdapple_soft_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdapple_soft_la_LIBADD = libsoft.la libcore.la libcommon.la libdat2.la
libdapple_soft_la_SOURCES =

noinst_LTLIBRARIES += libsoft.la
libsoft_la_CFLAGS = $(LIBRARY_CFLAGS)
libsoft_la_SOURCES = \
	dapl/soft/adapter.c \
	dapl/soft/fault.c \
	dapl/soft/fault.h \
	dapl/soft/flow.c \
	dapl/soft/flow.h \
	dapl/soft/fragment.h \
	dapl/soft/inbound.c \
	dapl/soft/inbound.h \
	dapl/soft/keys.c \
	dapl/soft/keys.h \
	dapl/soft/life.c \
	dapl/soft/life.h \
	dapl/soft/link.c \
	dapl/soft/link.h \
	dapl/soft/mapping.c \
	dapl/soft/memory.c \
	dapl/soft/outbound.c \
	dapl/soft/outbound.h \
	dapl/soft/post.c \
	dapl/soft/reserve.c \
	dapl/soft/reserve.h \
	dapl/soft/route.c \
	dapl/soft/soft.h \
	dapl/soft/span.c \
	dapl/soft/span.h \
	dapl/soft/srq.c \
	dapl/soft/transport.c \
	dapl/soft/engine/active.c \
	dapl/soft/engine/background.c \
	dapl/soft/engine/engine.h \
	dapl/soft/engine/mover.c \
	dapl/soft/engine/output.c \
	dapl/soft/engine/policy.c \
	dapl/soft/engine/policy.h \
	dapl/soft/engine/poll.c \
	dapl/soft/engine/pool.c \
	dapl/soft/engine/state.h \
	dapl/soft/shm/channel.c \
	dapl/soft/shm/channel.h \
	dapl/soft/shm/direct.c \
	dapl/soft/shm/exposure.c \
	dapl/soft/shm/grants.c \
	dapl/soft/shm/handshake.c \
	dapl/soft/shm/mapped.c \
	dapl/soft/shm/method.h \
	dapl/soft/shm/put.c \
	dapl/soft/shm/rendezvous.c \
	dapl/soft/shm/room.c \
	dapl/soft/shm/segment.c \
	dapl/soft/shm/segment.h \
	dapl/soft/shm/shm.h \
	dapl/soft/shm/sources.c \
	dapl/soft/shm/take.c \
	dapl/soft/shm/view.c \
	dapl/soft/shm/view.h \
	dapl/soft/tcp/cork.c \
	dapl/soft/tcp/cork.h \
	dapl/soft/tcp/crc32c.c \
	dapl/soft/tcp/crc32c.h \
	dapl/soft/tcp/handshake.c \
	dapl/soft/tcp/linger.c \
	dapl/soft/tcp/receive.c \
	dapl/soft/tcp/send.c \
	dapl/soft/tcp/silence.c \
	dapl/soft/tcp/stream.c \
	dapl/soft/tcp/stream.h \
	dapl/soft/tcp/tcp.h \
	dapl/soft/tcp/wire.c \
	dapl/soft/tcp/wire.h
