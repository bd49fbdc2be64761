// SPDX-License-Identifier: BSD-2-Clause
#include "dat/common/log_settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* DAPL's masks have a bit for errors, one for warnings, and then one for each subject. */
enum {
	DAPL_UNSET = -1,
	DAPL_ERRORS = 1,
	DAPL_ERRORS_AND_WARNINGS = 3,
	DAPL_TO_SYSLOG = 2,
};

static const char *const level_names[] = { "off", "error", "warn", "info", "debug", "trace" };

const char *log_level_name(enum log_level level)
{
	return level_names[level];
}

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

static int64_t dapl_mask(const char *name)
{
	const char *text = variable(name);
	char *end;

	if (!text)
		return DAPL_UNSET;

	const uint32_t mask = (uint32_t)strtoul(text, &end, 0);

	return end == text ? DAPL_UNSET : (int64_t)mask;
}

static enum log_level level_for_dapl(void)
{
	const int64_t mask = dapl_mask("DAPL_DBG_TYPE");

	if (!mask || !dapl_mask("DAPL_DBG_DEST"))
		return LOG_LEVEL_OFF;
	if (mask == DAPL_UNSET)
		return dapl_mask("DAT_DBG_TYPE") ? LOG_LEVEL_WARN : LOG_LEVEL_OFF;
	if (mask > DAPL_ERRORS_AND_WARNINGS)
		return LOG_LEVEL_DEBUG;
	return mask > DAPL_ERRORS ? LOG_LEVEL_WARN : LOG_LEVEL_ERROR;
}

static void read_level(struct log_settings *settings)
{
	const char *name = variable("DAPPLE_LOG");

	settings->level = name ? LOG_LEVEL_WARN : level_for_dapl();
	for (enum log_level level = 0; name && level < ARRAY_SIZE(level_names); level++) {
		if (!strcasecmp(name, level_names[level])) {
			settings->level = level;
			return;
		}
	}
	if (name)
		snprintf(
			settings->complaint, sizeof(settings->complaint),
			"DAPPLE_LOG=%.40s is not off, error, warn, info, debug or trace; using warn",
			name);
}

static void read_destination(struct log_settings *settings)
{
	const char *place = variable("DAPPLE_LOG_TO");
	char directory[PATH_MAX] = "";

	if (place ? !strcasecmp(place, "syslog") : dapl_mask("DAPL_DBG_DEST") == DAPL_TO_SYSLOG)
		settings->destination = LOG_TO_SYSLOG;
	else if (!place || !strcasecmp(place, "stderr"))
		settings->destination = LOG_TO_STDERR;
	else if ((*place == '/' || getcwd(directory, sizeof(directory))) &&
		 snprintf(settings->path, PATH_MAX, "%s%s%s", directory, *directory ? "/" : "",
			  place) < PATH_MAX)
		settings->destination = LOG_TO_FILE;
	else
		snprintf(settings->complaint, sizeof(settings->complaint),
			 "DAPPLE_LOG_TO=%.40s does not lead to a file; using stderr", place);
}

static void read_time(struct log_settings *settings)
{
	const char *choice = variable("DAPPLE_LOG_TIME");

	if (!choice)
		settings->has_time = settings->destination == LOG_TO_FILE;
	else if (!strcasecmp(choice, "on") || !strcasecmp(choice, "1"))
		settings->has_time = true;
	else if (strcasecmp(choice, "off") != 0 && strcasecmp(choice, "0") != 0)
		snprintf(settings->complaint, sizeof(settings->complaint),
			 "DAPPLE_LOG_TIME=%.40s is not on or off; using off", choice);
}

void log_settings_read(struct log_settings *settings)
{
	read_level(settings);
	read_destination(settings);
	read_time(settings);
}
