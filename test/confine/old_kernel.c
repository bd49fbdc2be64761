// SPDX-License-Identifier: BSD-2-Clause
/* Usage: old-kernel 3.17|6.1 COMMAND... Refuses the newer calls that Dapple makes, as that Linux
 * does. */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "dat/common/compat.h"

/* The kernel's PROCMAP_QUERY and TCP_RTO_MAX_MS. */
#define QUERY_MAPPING _IOWR('f', 17, char[104])
#define LONGEST_RTO 44

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(field, value, skipped) \
	LOAD(field), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(value), 0, skipped)
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

#define NO_CALL(call) UNLESS(nr, call, 1), FAIL(ENOSYS)
#define NO_ARGUMENT(call, index, value, error) \
	UNLESS(nr, call, 3), UNLESS(args[index], value, 1), FAIL(error)
#define NO_OPTION(level, option)                                                              \
	UNLESS(nr, SYS_setsockopt, 5), UNLESS(args[1], level, 3), UNLESS(args[2], option, 1), \
		FAIL(ENOPROTOOPT)

#define SINCE_6_1 \
	NO_ARGUMENT(SYS_ioctl, 1, QUERY_MAPPING, ENOTTY), NO_OPTION(IPPROTO_TCP, LONGEST_RTO)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define PROGRAM(filter) ((struct sock_fprog){ sizeof(filter) / sizeof(*(filter)), filter })

static struct sock_filter as_6_1[] = { SINCE_6_1, ALLOW };
static struct sock_filter as_3_17[] = {
	SINCE_6_1,
	NO_CALL(SYS_close_range),
	NO_CALL(SYS_membarrier),
	NO_CALL(SYS_statx),
	NO_ARGUMENT(SYS_madvise, 2, MADV_POPULATE_READ, EINVAL),
	NO_ARGUMENT(SYS_madvise, 2, MADV_POPULATE_WRITE, EINVAL),
	NO_OPTION(IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT),
	ALLOW,
};

int main(int argc, char **argv)
{
	if (argc < 3 || (strcmp(argv[1], "3.17") != 0 && strcmp(argv[1], "6.1") != 0))
		errx(2, "give 3.17 or 6.1, and a command to run");

	const struct sock_fprog program = *argv[1] == '3' ? PROGRAM(as_3_17) : PROGRAM(as_6_1);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(2, "cannot install the filter");
	/* The kernel itself would object to the descriptor. */
	if (!ioctl(-1, (unsigned)QUERY_MAPPING, NULL) || errno != ENOTTY)
		errx(2, "the filter has no effect");
	execvp(argv[2], argv + 2);
	err(2, "cannot run %s", argv[2]);
}
