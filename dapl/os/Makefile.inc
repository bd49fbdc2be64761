libcore_la_SOURCES += \
	dapl/os/address.c \
	dapl/os/address.h \
	dapl/os/interface.c \
	dapl/os/interface.h \
	dapl/os/list.h \
	dapl/os/listener.c \
	dapl/os/listener.h \
	dapl/os/bias.c \
	dapl/os/bias.h \
	dapl/os/lock.c \
	dapl/os/lock.h \
	dapl/os/maps.c \
	dapl/os/maps.h \
	dapl/os/poller.c \
	dapl/os/poller.h \
	dapl/os/socket.c \
	dapl/os/socket.h \
	dapl/os/sys.c \
	dapl/os/sys.h \
	dapl/os/tasks.c \
	dapl/os/tasks.h \
	dapl/os/timer.c \
	dapl/os/timer.h \
	dapl/os/words.h
