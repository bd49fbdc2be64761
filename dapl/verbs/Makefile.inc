lib_LTLIBRARIES += libdapple-verbs.la
libdapple_verbs_la_CFLAGS = $(LIBRARY_CFLAGS) $(VERBS_CFLAGS) $(MLX5_CFLAGS)
libdapple_verbs_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdapple_verbs_la_LIBADD = libcore.la libcommon.la libdat2.la $(VERBS_LIBS) $(MLX5_LIBS)
libdapple_verbs_la_SOURCES = \
	dapl/verbs/ah.c \
	dapl/verbs/async.c \
	dapl/verbs/backlog.c \
	dapl/verbs/channel.c \
	dapl/verbs/cm/cm.h \
	dapl/verbs/cm/connection.c \
	dapl/verbs/cm/fabric.c \
	dapl/verbs/cm/fabric.h \
	dapl/verbs/cm/handshake.c \
	dapl/verbs/cm/handshake.h \
	dapl/verbs/cm/message.c \
	dapl/verbs/cm/message.h \
	dapl/verbs/cm/rdmacm.c \
	dapl/verbs/cm/rdmacm.h \
	dapl/verbs/cm/rdmacm_id.c \
	dapl/verbs/cm/rdmacm_port.c \
	dapl/verbs/cm/route.c \
	dapl/verbs/cm/scm.c \
	dapl/verbs/cm/ucm.c \
	dapl/verbs/cm/ucm.h \
	dapl/verbs/cm/ucm_address.c \
	dapl/verbs/cm/ucm_input.c \
	dapl/verbs/cm/ucm_qp.c \
	dapl/verbs/cm/ucm_send.c \
	dapl/verbs/cm/ucm_table.c \
	dapl/verbs/completion.c \
	dapl/verbs/cq.c \
	dapl/verbs/datagram.c \
	dapl/verbs/device.c \
	dapl/verbs/driver.c \
	dapl/verbs/gid.c \
	dapl/verbs/marker.c \
	dapl/verbs/memory.c \
	dapl/verbs/port.c \
	dapl/verbs/post.c \
	dapl/verbs/qp.c \
	dapl/verbs/srq.c \
	dapl/verbs/transport.c \
	dapl/verbs/trial.c \
	dapl/verbs/verbs.h
