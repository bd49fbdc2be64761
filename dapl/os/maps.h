/* SPDX-License-Identifier: BSD-2-Clause */
/* The mappings of this process, in order of address. */
#ifndef DAPL_OS_MAPS_H
#define DAPL_OS_MAPS_H

#include <stdbool.h>
#include <stdint.h>

#include "dapl/os/files.h"

struct mapping {
	uintptr_t start, end;
	bool readable, writable, shared;
	struct file_id file; /* inode 0 if there is none */
	uint64_t offset;
	const char *name; /* lasts for the visit */
};

/* Stops once a visit returns false. False if the list cannot be read. */
bool mappings_visit(bool (*visit)(const struct mapping *mapping, void *context), void *context);

/* For the next call: a descriptor, or -1 if the kernel cannot do it, as before Linux 6.11. */
int mappings_open(void);
/* The same visits from an address on, in a time that does not depend on how many lie before it. */
bool mappings_visit_from(int fd, uintptr_t address,
			 bool (*visit)(const struct mapping *mapping, void *context),
			 void *context);

#endif
