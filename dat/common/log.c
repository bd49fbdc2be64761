// SPDX-License-Identifier: BSD-2-Clause
#include "dat/common/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	LINE_MAX_BYTES = 4096,
	WINDOW_SECONDS = 5,
	LINES_PER_WINDOW = 10,
	LEVEL_UNREAD = -1,
};

static const char *const level_names[] = { "error", "warn", "info", "debug", "trace" };

static atomic_int chosen_level = LEVEL_UNREAD;

/* DAPL's mask has a bit for errors, one for warnings, and then one for each subject. */
static int level_from_dapl_mask(void)
{
	const char *setting = secure_getenv("DAPL_DBG_TYPE");

	if (!setting || !*setting)
		return LOG_LEVEL_WARN;

	const unsigned long mask = strtoul(setting, NULL, 0);

	if (mask > 3)
		return LOG_LEVEL_DEBUG;
	return mask > 1 ? LOG_LEVEL_WARN : LOG_LEVEL_ERROR;
}

static int level_from_environment(void)
{
	const char *setting = secure_getenv("DAPPLE_LOG");

	if (!setting || !*setting)
		return level_from_dapl_mask();
	for (size_t level = 0; level < ARRAY_SIZE(level_names); level++)
		if (!strcasecmp(setting, level_names[level]))
			return (int)level;
	log_print(NULL, LOG_LEVEL_WARN,
		  "DAPPLE_LOG=%s is not error, warn, info, debug or trace; using warn", setting);
	return LOG_LEVEL_WARN;
}

bool log_enabled(enum log_level level)
{
	int chosen = atomic_load_explicit(&chosen_level, memory_order_relaxed);

	if (chosen == LEVEL_UNREAD) {
		chosen = level_from_environment();
		atomic_store_explicit(&chosen_level, chosen, memory_order_relaxed);
	}
	return (int)level <= chosen;
}

/* Returns this line's number within the site's current window, from 1. */
static unsigned site_count_line(struct log_site *site)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if (now.tv_sec - site->window_start >= WINDOW_SECONDS) {
		site->window_start = now.tv_sec;
		site->in_window = 0;
	}
	return ++site->in_window;
}

void log_print(struct log_site *site, enum log_level level, const char *format, ...)
{
	const int saved_errno = errno;
	char message[LINE_MAX_BYTES - 128];
	char line[LINE_MAX_BYTES];
	char repeats[64] = "";
	va_list args;

	if (site && level <= LOG_LEVEL_WARN) {
		const unsigned number = site_count_line(site);

		if (number > LINES_PER_WINDOW) {
			site->withheld++;
			return;
		}
		const unsigned withheld = atomic_exchange(&site->withheld, 0);

		if (withheld)
			snprintf(repeats, sizeof(repeats), " (%u more like this were not shown)",
				 withheld);
		else if (number == LINES_PER_WINDOW)
			snprintf(repeats, sizeof(repeats), " (%u like this; more are only counted)",
				 number);
	}
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	const int length = snprintf(line, sizeof(line), "dapple[%d] %s: %s%s\n", getpid(),
				    level_names[level], message, repeats);

	/* Not write(): a thread must not be cancelled here, where its caller may hold a lock. */
	syscall(SYS_write, STDERR_FILENO, line, MIN((size_t)length, sizeof(line) - 1));
	errno = saved_errno;
}
