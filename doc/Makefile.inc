# The examples see the public headers alone. They are real executables, not libtool's scripts.
EXAMPLE_CPPFLAGS = -I$(srcdir)/dat/include

check_PROGRAMS += doc/examples/hello
doc_examples_hello_SOURCES = doc/examples/hello.c
doc_examples_hello_CPPFLAGS = $(EXAMPLE_CPPFLAGS)
doc_examples_hello_CFLAGS = $(STRICT_CFLAGS)
doc_examples_hello_LDADD = libdat2.la
doc_examples_hello_LDFLAGS = -no-install

check_PROGRAMS += doc/examples/blockstore/server
doc_examples_blockstore_server_SOURCES = doc/examples/blockstore/server.c doc/examples/blockstore/blockstore.h
doc_examples_blockstore_server_CPPFLAGS = $(EXAMPLE_CPPFLAGS)
doc_examples_blockstore_server_CFLAGS = $(STRICT_CFLAGS)
doc_examples_blockstore_server_LDADD = libdat2.la
doc_examples_blockstore_server_LDFLAGS = -no-install

check_PROGRAMS += doc/examples/blockstore/client
doc_examples_blockstore_client_SOURCES = doc/examples/blockstore/client.c doc/examples/blockstore/blockstore.h
doc_examples_blockstore_client_CPPFLAGS = $(EXAMPLE_CPPFLAGS)
doc_examples_blockstore_client_CFLAGS = $(STRICT_CFLAGS)
doc_examples_blockstore_client_LDADD = libdat2.la
doc_examples_blockstore_client_LDFLAGS = -no-install
