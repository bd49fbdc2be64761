// SPDX-License-Identifier: BSD-2-Clause
#include <errno.h>
#include <linux/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "test/faults/faults.h"

long trace(long request, pid_t pid, size_t address, const void *data)
{
	return syscall(SYS_ptrace, request, (long)pid, address, data);
}

void seize(pid_t thread, uintptr_t options)
{
	if (trace(PTRACE_SEIZE, thread, 0, (void *)options) ||
	    trace(PTRACE_INTERRUPT, thread, 0, NULL))
		role_skip("no process can be traced: %s", strerror(errno));
	expect_eq(waitpid(thread, NULL, __WALL), thread);
}
