// SPDX-License-Identifier: BSD-2-Clause
/* Runs a command as a container does that forbids process_vm_readv and process_vm_writev. */
#include <errno.h>
#include <error.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	if (argc < 2)
		error(2, 0, "give a command to run");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		error(2, errno, "cannot install the filter");
	if (!process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) ||
	    !process_vm_writev(getpid(), NULL, 0, NULL, 0, 0))
		error(2, 0, "the filter has no effect");
	execvp(argv[1], argv + 1);
	error(2, errno, "cannot run %s", argv[1]);
}
