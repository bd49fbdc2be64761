# What make check runs. These suites need no root, network, device or installation.
TESTS = \
	test/check/datconform-local.sh \
	test/check/datconform-tcp.sh \
	test/check/datperf.sh \
	test/check/dtest.sh \
	test/check/examples.sh \
	test/check/unit.sh
TEST_EXTENSIONS = .sh
SH_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
SH_LOG_COMPILER = bash $(srcdir)/test/scripts/tap
EXTRA_DIST += $(TESTS)
