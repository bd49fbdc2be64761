check_PROGRAMS += test/confine/no-cross-memory
test_confine_no_cross_memory_SOURCES = test/confine/no_cross_memory.c
