/* SPDX-License-Identifier: BSD-2-Clause */
/* Running a step of a test in the middle of a function, as another process might. Each acts once.
 */
#ifndef TEST_UNIT_INTERRUPT_H
#define TEST_UNIT_INTERRUPT_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Before this thread next makes that call through syscall(), in code that is linked into this
 * program. The step returns 0, or an errno with which the call fails.
 */
void interrupt_call(long number, int (*step)(void));
/* That call fails with this errno. */
void fail_call(long number, int error);
/* Before the next store to the page with that address. */
void interrupt_store(const volatile void *address, void (*step)(void));
/* Whether every step has run. */
bool interrupts_are_done(void);

/* Unlike those, it lasts: seccomp gives each such call this action. Skips the test without. */
void filter_call(uint32_t number, uint32_t action);

#endif
