/* SPDX-License-Identifier: BSD-2-Clause */
/* A bell that other processes ring by its name, so that they need no descriptor for each. */
#ifndef DAPL_OS_DOORBELL_H
#define DAPL_OS_DOORBELL_H

#include <stdint.h>

struct doorbell {
	int fd; /* readable once it has been rung; -1 if it could not be made */
	uint64_t name;
};

void doorbell_open(struct doorbell *doorbell);
void doorbell_ring(const struct doorbell *own, uint64_t name);
void doorbell_clear(const struct doorbell *doorbell);

#endif
