/* SPDX-License-Identifier: BSD-2-Clause */
/* Messages, one line each, as DAPPLE_LOG and its kin say. Logging leaves errno as it was. */
#ifndef DAT_COMMON_LOG_H
#define DAT_COMMON_LOG_H

#include <stdatomic.h>

#include "dat/common/util.h"

enum log_level {
	LOG_LEVEL_OFF,
	LOG_LEVEL_ERROR, /* a call failed, and its status alone does not say why */
	LOG_LEVEL_WARN,	 /* the default: something is wrong, but the call goes on */
	LOG_LEVEL_INFO,	 /* expected outcomes, such as a rejected connection */
	LOG_LEVEL_DEBUG,
	LOG_LEVEL_TRACE, /* every post, completion and change of state */
};

/* What one place in the code has printed lately. */
struct log_site {
	atomic_long window_start;
	atomic_uint in_window;
	atomic_uint withheld;
};

bool log_enabled(enum log_level level);

/* Prints at any setting but off. With a site, a flood of lines is cut short and counted. */
void log_print(struct log_site *site, enum log_level level, const char *format, ...)
	PRINTF_LIKE(3, 4) COLD;

#define log_at(level, ...)                                     \
	do {                                                   \
		static struct log_site site_;                  \
		if (log_enabled(level))                        \
			log_print(&site_, level, __VA_ARGS__); \
	} while (0)

#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warn(...) log_at(LOG_LEVEL_WARN, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_trace(...) log_at(LOG_LEVEL_TRACE, __VA_ARGS__)

#endif
