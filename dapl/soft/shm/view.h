/* SPDX-License-Identifier: BSD-2-Clause */
/* A mapping here of shared memory that a peer has named. */
#ifndef DAPL_SOFT_SHM_VIEW_H
#define DAPL_SOFT_SHM_VIEW_H

#include <sys/types.h>

#include "dapl/os/backing.h"
#include "dapl/os/files.h"

struct view {
	char *memory; /* NULL unless it is open */
	struct backing *backing;
	void *mapping;
	size_t mapping_size; /* 0 for System V */
};

/* Returns 0 or an errno. What the peer has said is not trusted. */
int view_open(struct view *view, pid_t peer, struct source source, uint64_t length, bool writable);
void view_close(struct view *view);

#endif
