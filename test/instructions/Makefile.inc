check_PROGRAMS += test/instructions/message
test_instructions_message_SOURCES = test/instructions/message.c
test_instructions_message_LDADD = libdat2.la
# A real executable, so that callgrind does not meet libtool's wrapper script.
test_instructions_message_LDFLAGS = -no-install
