/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Barriers that one thread runs on behalf of others, so that those need none on their fast paths.
 * Each acts as if every thread concerned had run a full fence at some point during the call.
 */
#ifndef DAPL_OS_BARRIER_H
#define DAPL_OS_BARRIER_H

#include <linux/membarrier.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A process must enrol before it can be the subject of either kind. False if it cannot. */
static inline bool barriers_enrol(void)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) &&
	       !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0);
}

static inline void barrier_issue(int command)
{
	/* The program may have forbidden the call since. Stores drain far sooner than this. */
	if (syscall(SYS_membarrier, command, 0, 0))
		syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

static inline void barrier_in_this_process(void)
{
	barrier_issue(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

static inline void barrier_in_all_processes(void)
{
	barrier_issue(MEMBARRIER_CMD_GLOBAL_EXPEDITED);
}

#endif
