lib_LTLIBRARIES += libdapple-verbs.la
libdapple_verbs_la_CFLAGS = $(LIBRARY_CFLAGS) $(VERBS_CFLAGS) $(MLX5_CFLAGS)
libdapple_verbs_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdapple_verbs_la_LIBADD = libcore.la libcommon.la libdat2.la $(VERBS_LIBS) $(MLX5_LIBS)
libdapple_verbs_la_SOURCES = \
	dapl/verbs/async.c \
	dapl/verbs/backlog.c \
	dapl/verbs/channel.c \
	dapl/verbs/cm.c \
	dapl/verbs/completion.c \
	dapl/verbs/connection.c \
	dapl/verbs/cq.c \
	dapl/verbs/device.c \
	dapl/verbs/driver.c \
	dapl/verbs/marker.c \
	dapl/verbs/memory.c \
	dapl/verbs/port.c \
	dapl/verbs/post.c \
	dapl/verbs/qp.c \
	dapl/verbs/srq.c \
	dapl/verbs/transport.c \
	dapl/verbs/trial.c \
	dapl/verbs/verbs.h
