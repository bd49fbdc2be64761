libcore_la_SOURCES += \
	dapl/ip/addressing.c \
	dapl/ip/ip.h \
	dapl/ip/reject.c
