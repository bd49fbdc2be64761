// SPDX-License-Identifier: BSD-2-Clause
/*
 * A writer is stopped at the entry of a cross-memory call, by ptrace. The target gives up its key
 * and puts other memory at that address. Then the writer goes on.
 */
#include <linux/ptrace.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "test/faults/faults.h"

#define PLACE ((void *)0x200000000)
#define NEXT_PROGRAM "FAULTS_NEXT_PROGRAM"

enum {
	SIZE = 4096,
	/* The target's copy of the file that holds the other memory. */
	FRESH_FD = 100,
};

enum release {
	LMR_FREE,
	EP_FREE,
	IA_CLOSE,
	EXEC,
};

static const struct {
	struct row row;
	enum release release;
} releases[] = {
	{ ROW("lmr_free"), LMR_FREE },
	{ ROW("ep_free"), EP_FREE },
	{ ROW("ia_close"), IA_CLOSE },
	{ ROW("exec"), EXEC },
};

/* The second page of the file says that the first is in place. */
static noreturn void reuse_the_address(void)
{
	char *fresh = mmap(PLACE, 2 * (size_t)SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			   FRESH_FD, 0);

	fresh[SIZE] = true;
	for (;;)
		pause();
}

static __attribute__((constructor)) void be_next_program(void)
{
	if (getenv(NEXT_PROGRAM))
		reuse_the_address();
}

static noreturn void be_target(struct side *s, enum release release)
{
	struct region target = { .size = SIZE };
	sigset_t go_ahead;

	sigemptyset(&go_ahead);
	sigaddset(&go_ahead, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go_ahead, NULL);
	target.bytes = mmap(PLACE, SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	expect_same(target.bytes, PLACE);
	side_open(s);
	region_register(s, &target, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	pair_connect(s);
	pair_expose(s, &target);
	sigwaitinfo(&go_ahead, NULL);
	if (release == LMR_FREE)
		must(dat_lmr_free(target.lmr));
	else if (release == EP_FREE)
		must(dat_ep_free(s->ep));
	else if (release == IA_CLOSE)
		side_close(s);
	else
		execle("/proc/self/exe", "next", NULL, (char *[]){ NEXT_PROGRAM "=1", NULL });
	reuse_the_address();
}

static noreturn void be_writer(struct side *s)
{
	side_open(s);
	pair_connect(s);
	pair_expose(s, s->buffer);
	for (;;) {
		post(s, WRITE, .length = SIZE);
		if (!expect_end(s, WRITE, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_REMOTE_ACCESS,
				CONNECTION_ERRORS))
			_exit(EXIT_SUCCESS);
		usleep(2 * MILLISECOND);
	}
}

static void run_to(pid_t pid, uint8_t stop)
{
	struct ptrace_syscall_info call = { 0 };

	do {
		expect_eq(trace(PTRACE_SYSCALL, pid, 0, NULL), 0);
		expect_eq(waitpid(pid, NULL, 0), pid);
		expect(trace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(call), &call) > 0);
	} while (call.op != stop ||
		 (stop == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr != SYS_process_vm_writev));
}

TABLE(sharing, no_late_copy, releases, NONE, RELIED_ON,
      "Once a key has gone, no byte lands, though a peer was about to copy with it.")
{
	static const char zeros[SIZE];
	int links[2];

	if (SANITIZED)
		role_skip("a sanitizer owns the address");
	expect_eq(dup2(memfd_create("fresh", MFD_CLOEXEC), FRESH_FD), FRESH_FD);
	expect_eq(ftruncate(FRESH_FD, 2 * (off_t)SIZE), 0);
	expect_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, links), 0);

	const volatile char *fresh =
		mmap(NULL, 2 * (size_t)SIZE, PROT_READ, MAP_SHARED, FRESH_FD, 0);
	const pid_t target = fork();

	if (!target)
		be_target(&(struct side){ .link = links[0] }, row->release);

	const pid_t writer = fork();

	if (!writer)
		be_writer(&(struct side){ .link = links[1], .active = true });
	seize(writer, PTRACE_O_TRACESYSGOOD);
	run_to(writer, PTRACE_SYSCALL_INFO_ENTRY);
	kill(target, SIGUSR1);
	expect_eventually(fresh[SIZE]);
	run_to(writer, PTRACE_SYSCALL_INFO_EXIT);
	expect_bytes((const char *)fresh, zeros, SIZE);
}
