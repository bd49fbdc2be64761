/* SPDX-License-Identifier: BSD-2-Clause */
/* Catches what the processes of a case write to stdout and stderr. */
#ifndef CONFORMANCE_CAPTURE_H
#define CONFORMANCE_CAPTURE_H

#include <stdbool.h>

enum {
	OUTPUT_SIZE = 8192
};

/* A descriptor, or -1. */
int capture_open(void);
/* In each of the processes. */
void capture_begin(int capture);
/* Gives as much of the end as fits, as one string. */
bool capture_read(int capture, char output[OUTPUT_SIZE]);

#endif
