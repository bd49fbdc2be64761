/* SPDX-License-Identifier: BSD-2-Clause */
/* What the environment says about messages. */
#ifndef DAT_COMMON_LOG_SETTINGS_H
#define DAT_COMMON_LOG_SETTINGS_H

#include <limits.h>

#include "dat/common/log.h"

enum log_destination {
	LOG_TO_STDERR,
	LOG_TO_SYSLOG,
	LOG_TO_FILE
};

struct log_settings {
	enum log_level level;
	enum log_destination destination;
	char path[PATH_MAX]; /* absolute, as the program may change its directory */
	bool has_time;
	char complaint[160]; /* about a setting that could not be used, or empty */
};

void log_settings_read(struct log_settings *settings);
const char *log_level_name(enum log_level level);

#endif
