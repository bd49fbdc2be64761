// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/tasks.h"

#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	LINE_SIZE = 128
};

/* The line is empty if the file cannot be read. */
static void read_line(const char *task, const char *name, char line[static LINE_SIZE])
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", task, name);

	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, LINE_SIZE, file))
		*line = '\0';
	if (file)
		fclose(file);
}

static enum task_activity activity_of(const char *task)
{
	char line[LINE_SIZE];

	/* The state follows the name, which is in brackets and may have any in it. */
	read_line(task, "stat", line);

	const char *name_end = strrchr(line, ')');

	if (name_end && name_end[1] && name_end[2] && strchr("TtZX", name_end[2]))
		return TASKS_STOPPED;
	read_line(task, "syscall", line);

	const long call = strtol(line, NULL, 10);

	return call == SYS_process_vm_writev || call == SYS_process_vm_readv ? TASKS_COPYING
									     : TASKS_OTHER;
}

enum task_activity tasks_activity(pid_t pid)
{
	enum task_activity all = TASKS_STOPPED;
	char pattern[sizeof("/proc/-2147483648/task/*")];
	glob_t tasks;

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*", (int)pid);
	if (glob(pattern, GLOB_NOSORT, NULL, &tasks))
		return TASKS_OTHER;
	for (size_t i = 0; i < tasks.gl_pathc && all != TASKS_COPYING; i++) {
		const enum task_activity one = activity_of(tasks.gl_pathv[i]);

		if (one != TASKS_STOPPED)
			all = one;
	}
	globfree(&tasks);
	return all;
}
