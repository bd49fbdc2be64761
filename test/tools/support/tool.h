/* SPDX-License-Identifier: BSD-2-Clause */
/* What every command-line tool needs: numbers from options, a clock, Ctrl-C and --version. */
#ifndef TEST_TOOLS_SUPPORT_TOOL_H
#define TEST_TOOLS_SUPPORT_TOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dat/common/util.h"

#define EXIT_USAGE 2

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* A decimal number from min to max. Anything else gets a message on stderr that names option. */
bool parse_number(const char *option, const char *text, uint64_t min, uint64_t max,
		  uint64_t *value);

/* The same, with an optional K, M or G for powers of 1024. */
bool parse_size(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* Monotonic. */
uint64_t clock_ns(void);

/* From now on SIGINT and SIGTERM are only counted, and make a blocked system call return. */
void interrupts_catch(void);
int interrupts_seen(void);

/* False if an interrupt has been seen, which also cuts the sleep short. */
bool sleep_ms(uint64_t milliseconds);

/* Threads that are started later are pinned too. Exits if it fails. */
void pin_to_cpu(int cpu);

/* Memory that another process could map too, and its descriptor. NULL if there is none. */
void *alloc_mappable(size_t size, int *fd);

void print_version(const char *tool);

#endif
