// SPDX-License-Identifier: BSD-2-Clause
/* Runs a command with the newer calls that Dapple makes refused, as Linux 3.17 refuses them. */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/tcp.h>
#include <stddef.h>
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

int main(int argc, char **argv)
{
	struct sock_filter filter[] = {
		NO_CALL(SYS_close_range),
		NO_CALL(SYS_membarrier),
		NO_CALL(SYS_statx),
		NO_ARGUMENT(SYS_ioctl, 1, QUERY_MAPPING, ENOTTY),
		NO_ARGUMENT(SYS_madvise, 2, MADV_POPULATE_READ, EINVAL),
		NO_ARGUMENT(SYS_madvise, 2, MADV_POPULATE_WRITE, EINVAL),
		NO_OPTION(IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT),
		NO_OPTION(IPPROTO_TCP, LONGEST_RTO),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	if (argc < 2)
		errx(2, "give a command to run");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(2, "cannot install the filter");
	if (!madvise(NULL, 0, MADV_POPULATE_READ))
		errx(2, "the filter has no effect");
	execvp(argv[1], argv + 1);
	err(2, "cannot run %s", argv[1]);
}
