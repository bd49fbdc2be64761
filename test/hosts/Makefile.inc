check_PROGRAMS += test/hosts/pair
test_hosts_pair_LDADD = libsupport.la libdat2.la
test_hosts_pair_LDFLAGS = -no-install
test_hosts_pair_SOURCES = test/hosts/pair.c
