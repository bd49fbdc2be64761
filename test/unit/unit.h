/* SPDX-License-Identifier: BSD-2-Clause */
/* To add a suite: write a file of TESTs, and list it in Makefile.inc. */
#ifndef TEST_UNIT_UNIT_H
#define TEST_UNIT_UNIT_H

#include <CUnit/CUnit.h>

#include "dat/common/util.h"

/* Each test runs in a process of its own, in an empty directory. */
#define TEST(suite, name)                                                   \
	static void suite##_##name(void);                                   \
	static __attribute__((constructor)) void add_##suite##_##name(void) \
	{                                                                   \
		unit_add(#suite, #name, suite##_##name);                    \
	}                                                                   \
	static void suite##_##name(void)

/* Ends the test, in a way that compilers and analysers can see. */
#define REQUIRE(condition) ((condition) ? (void)0 : unit_abandon(__FILE__, __LINE__, #condition))

/* Declares wrapped_F() and real_F(), for a function that Makefile.inc gives to ld --wrap. */
#define WRAP(function)                                                        \
	__typeof__(function) wrapped_##function __asm__("__wrap_" #function), \
		real_##function __asm__("__real_" #function)

void unit_add(const char *suite, const char *name, CU_TestFunc test);
_Noreturn void unit_abandon(const char *file, int line, const char *condition);
_Noreturn void unit_skip(const char *reason);

/* Makes this the text of dat.conf. */
void unit_use_conf(const char *text);

/* What the test has written to stderr since the last call. */
const char *unit_stderr(void);
size_t count_lines(const char *text);

/* The entries of /proc/self/fd, which are three more than were open. */
int count_descriptors(void);

/* Seeded alike in every test. */
uint32_t unit_random(uint32_t limit);

#endif
