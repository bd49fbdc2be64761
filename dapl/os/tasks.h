/* SPDX-License-Identifier: BSD-2-Clause */
/* What the threads of another process are doing, as far as /proc tells. */
#ifndef DAPL_OS_TASKS_H
#define DAPL_OS_TASKS_H

#include <sys/types.h>

enum task_activity {
	TASKS_STOPPED, /* all, by a signal or a debugger */
	TASKS_COPYING, /* one is blocked inside a cross-memory call */
	TASKS_OTHER,   /* or it cannot be told */
};

/* With cancellation disabled. */
enum task_activity tasks_activity(pid_t pid);

#endif
