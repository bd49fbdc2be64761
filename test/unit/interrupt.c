// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/interrupt.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "test/unit/unit.h"

static _Thread_local long call_number;
static _Thread_local int (*call_step)(void);
static _Thread_local int call_error;
static void *volatile store_page;
static void (*volatile store_step)(void);

WRAP(syscall);

/* Like syscall() itself, it reads six arguments however many there are. */
__attribute__((no_sanitize_address)) long wrapped_syscall(long number, ...)
{
	int (*const step)(void) = number == call_number ? call_step : NULL;
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	if (step) {
		call_step = NULL;

		const int error = step();

		if (error) {
			errno = error;
			return -1;
		}
	}
	return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

void interrupt_call(long number, int (*step)(void))
{
	call_number = number;
	call_step = step;
}

static int give_error(void)
{
	return call_error;
}

void fail_call(long number, int error)
{
	call_error = error;
	interrupt_call(number, give_error);
}

static void on_fault(int number)
{
	void (*const step)(void) = store_step;

	(void)number;
	store_step = NULL;
	mprotect(store_page, 1, PROT_READ | PROT_WRITE);
	step();
}

void interrupt_store(const volatile void *address, void (*step)(void))
{
	const struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_RESETHAND };

	store_page = (void *)((uintptr_t)address & -(uintptr_t)getpagesize());
	store_step = step;
	REQUIRE(!sigaction(SIGSEGV, &action, NULL) && !mprotect(store_page, 1, PROT_READ));
}

bool interrupts_are_done(void)
{
	return !call_step && !store_step;
}

void filter_call(uint32_t number, uint32_t action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_SIZE(filter), filter }))
		unit_skip("there is no seccomp");
}
