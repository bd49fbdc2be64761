// SPDX-License-Identifier: BSD-2-Clause
#include "dat/common/log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "dat/common/log_settings.h"

enum {
	MESSAGE_MAX = 3900,
	LINE_MAX_BYTES = 4096, /* so that one write keeps it whole, even on a pipe */
	WINDOW_SECONDS = 5,
	LINES_PER_WINDOW = 10,
};

static struct log_settings settings;

struct line {
	char text[LINE_MAX_BYTES];
	size_t length;
};

/* In UTC, so that the lines of different hosts can be merged. */
static void format_time(char *text, size_t size)
{
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);

	const size_t length = strftime(text, size, "%FT%T", gmtime_r(&now.tv_sec, &parts));

	snprintf(text + length, size - length, ".%06ldZ ", now.tv_nsec / 1000);
}

/* A name from a user or a peer can neither start a line of its own nor steer a terminal. */
static void line_format(struct line *line, enum log_level level, const char *message,
			const char *suffix)
{
	char time[40] = "";

	if (settings.has_time)
		format_time(time, sizeof(time));
	snprintf(line->text, sizeof(line->text) - 1, "%sdapple[%d] %s: %.*s%s", time, getpid(),
		 log_level_name(level), MESSAGE_MAX, message, suffix);
	for (line->length = 0; line->text[line->length]; line->length++)
		if ((unsigned char)line->text[line->length] < ' ' ||
		    line->text[line->length] == '\x7f')
			line->text[line->length] = '?';
	line->text[line->length++] = '\n';
}

/* Not write(): a thread must not be cancelled here, where its caller may hold a lock. */
static bool line_write(const struct line *line, int fd)
{
	return syscall(SYS_write, fd, line->text, line->length) >= 0;
}

static void complain(const char *message, const char *suffix)
{
	struct line line;

	line_format(&line, LOG_LEVEL_WARN, message, suffix);
	line_write(&line, STDERR_FILENO);
}

/* Opened for each line, so that the file can be rotated and a daemon can close what it likes. */
static bool append_to_file(const struct line *line)
{
	static atomic_bool has_complained;
	const int fd = (int)syscall(SYS_openat, AT_FDCWD, settings.path,
				    O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
	const bool written = fd >= 0 && line_write(line, fd);

	if (!written && !atomic_exchange(&has_complained, true))
		complain("using stderr, as the file of DAPPLE_LOG_TO cannot be written: ",
			 strerror(errno));
	if (fd >= 0)
		syscall(SYS_close, fd);
	return written;
}

static void send_to_syslog(const struct line *line, enum log_level level)
{
	static const int priorities[] = { [LOG_LEVEL_ERROR] = LOG_ERR,
					  [LOG_LEVEL_WARN] = LOG_WARNING,
					  [LOG_LEVEL_INFO] = LOG_INFO,
					  [LOG_LEVEL_DEBUG] = LOG_DEBUG,
					  [LOG_LEVEL_TRACE] = LOG_DEBUG };
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	syslog(priorities[level], "%.*s", (int)line->length - 1, line->text);
	pthread_setcancelstate(cancel_state, NULL);
}

static void read_settings(void)
{
	const int saved_errno = errno;

	log_settings_read(&settings);
	if (*settings.complaint && settings.level != LOG_LEVEL_OFF)
		complain(settings.complaint, "");
	errno = saved_errno;
}

bool log_enabled(enum log_level level)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_settings);
	return level <= settings.level;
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
	char message[MESSAGE_MAX];
	char repeats[64] = "";
	struct line line;
	va_list args;

	if (!log_enabled(LOG_LEVEL_ERROR))
		return;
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
			snprintf(repeats, sizeof(repeats),
				 " (%u like this; no more for up to %d s)", number, WINDOW_SECONDS);
	}
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	line_format(&line, level, message, repeats);
	if (settings.destination == LOG_TO_SYSLOG)
		send_to_syslog(&line, level);
	else if (settings.destination == LOG_TO_STDERR || !append_to_file(&line))
		line_write(&line, STDERR_FILENO);
	errno = saved_errno;
}
