/* SPDX-License-Identifier: BSD-2-Clause */
/* Known failures: lines of a case's name (or a glob), white space and the cause. # starts a comment
 * line. */
#ifndef CONFORMANCE_KNOWN_H
#define CONFORMANCE_KNOWN_H

/* Exits if the file is unreadable, or a line names no case or gives no cause. */
void known_failures_load(const char *path);

/* NULL for a case that is not listed. */
const char *known_failure_cause(const char *name);

#endif
