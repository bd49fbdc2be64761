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

dist_doc_DATA = README.md \
	doc/architecture.md \
	doc/configuration.md \
	doc/conformance.md \
	doc/conformance.png \
	doc/from-dapl.md \
	doc/installing.md \
	doc/mpi.md \
	doc/performance.md \
	doc/performance.svg \
	doc/promises.md \
	doc/software-provider.md \
	doc/support.md \
	doc/testing.md \
	doc/troubleshooting.md \
	doc/tutorial.md \
	doc/wires.md
exampledir = $(docdir)/examples
example_DATA = $(doc_examples_hello_SOURCES)
blockstoredir = $(exampledir)/blockstore
blockstore_DATA = $(doc_examples_blockstore_server_SOURCES) doc/examples/blockstore/client.c

dist_man1_MANS = doc/man/datconform.1 doc/man/datinfo.1 doc/man/datperf.1 doc/man/datstat.1 doc/man/dtest.1
nodist_man5_MANS = doc/man/dat.conf.5
# A page for each subject. Each call in its NAME section gets a link to it.
nodist_man3_MANS = \
	doc/man/dat_cno.3 \
	doc/man/dat_connection.3 \
	doc/man/dat_counters.3 \
	doc/man/dat_cr.3 \
	doc/man/dat_dto.3 \
	doc/man/dat_ep.3 \
	doc/man/dat_evd.3 \
	doc/man/dat_event.3 \
	doc/man/dat_extension.3 \
	doc/man/dat_handle.3 \
	doc/man/dat_ia.3 \
	doc/man/dat_ib_ud.3 \
	doc/man/dat_lmr.3 \
	doc/man/dat_pz.3 \
	doc/man/dat_registry.3 \
	doc/man/dat_rmr.3 \
	doc/man/dat_sp.3 \
	doc/man/dat_srq.3 \
	doc/man/dat_status.3
nodist_man7_MANS = doc/man/dat.7
EXPANDED_MANS = $(nodist_man3_MANS) $(nodist_man7_MANS)
MAN_DECLARATIONS = $(addprefix $(srcdir)/, doc/man/macros.proto \
	$(addprefix dat/include/dat2/, dat.h dat_error.h dat_ib_extensions.h dat_platform_specific.h dat_registry.h udat.h))
EXTRA_DIST += $(EXPANDED_MANS:=.in) doc/man/expand.awk doc/man/macros.proto \
	doc/man/dat.conf.5.in doc/man/markdown.awk
CLEANFILES += $(EXPANDED_MANS) $(nodist_man5_MANS)

doc/man/dat.conf.5: doc/man/markdown.awk doc/configuration.md doc/man/dat.conf.5.in
	$(AM_V_GEN)$(MKDIR_P) doc/man && $(AWK) -f $^ >$@.tmp && mv $@.tmp $@

$(EXPANDED_MANS): %: %.in doc/man/expand.awk $(MAN_DECLARATIONS)
	$(AM_V_GEN)$(MKDIR_P) doc/man && \
		$(AWK) -f $(srcdir)/doc/man/expand.awk $(MAN_DECLARATIONS) $< >$@.tmp && mv $@.tmp $@

FOR_EACH_MAN_LINK = for page in $(nodist_man3_MANS); do \
	for name in $$(sed -n '/^\.SH NAME$$/,/\\-/p' $(srcdir)/$$page.in | grep -o 'dat_[a-z_]*' | sed 1d); do

install-data-hook:
	$(FOR_EACH_MAN_LINK) ln -sf "$${page##*/}" '$(DESTDIR)$(man3dir)'/$$name.3; done; done

uninstall-man-links:
	$(FOR_EACH_MAN_LINK) rm -f '$(DESTDIR)$(man3dir)'/$$name.3; done; done
.PHONY: uninstall-man-links
