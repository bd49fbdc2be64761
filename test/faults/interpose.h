/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands between the libraries and libc, to make one chosen allocation or system call fail. */
#ifndef TEST_FAULTS_INTERPOSE_H
#define TEST_FAULTS_INTERPOSE_H

#include <stdbool.h>

/* Of the calls that other libraries make, only commands to the kernel fail. */
extern bool interpose_spares_others;

struct failure {
	const char *call; /* NULL until one has failed */
	char caller[64];  /* the file name of a library */
};

/* From now on, the call with this number fails, counting from 1, and is noted. 0 fails none. */
void interpose_fail_call(unsigned number, struct failure *note);
/* Blocks from malloc() and the like that have not been freed. */
long interpose_live_blocks(void);

#endif
