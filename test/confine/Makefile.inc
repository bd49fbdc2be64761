check_PROGRAMS += test/confine/no-cross-memory
test_confine_no_cross_memory_SOURCES = test/confine/no_cross_memory.c

check_PROGRAMS += test/confine/old-kernel
test_confine_old_kernel_SOURCES = test/confine/old_kernel.c
