/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The verbs provider against the ways of real drivers, as test/adapters imitates them. The cases
 * named roce run on Soft-RoCE and those named iwarp on siw, each with both ends in one process.
 */
#ifndef TEST_FAULTS_VERBS_IMITATE_H
#define TEST_FAULTS_VERBS_IMITATE_H

#include <infiniband/verbs.h>

#include "test/faults/faults.h"

/* Opens the side under a profile, with further rows. Either may be empty. */
void imitate(struct side *s, const char *profile, const char *rows);

/* How many times a row has taken effect. */
unsigned long hits(const char *row);

/* The longest wait for an acknowledgement that a QP has been given, and its retries. */
extern uint64_t ack_timeout_ns;
extern unsigned retry_count;
/* What the last QP to reach RTR was given. */
extern struct ibv_qp_attr last_path;

/* Opens another IA for the far end. It listens, and s->contact leads to it. */
void open_far_end(struct side *s, struct side *far);
/* Connects their EPs, and points s->remote at the far buffer. */
void connect_ends(struct side *s, struct side *far);
void imitate_connected(struct side *s, struct side *far, const char *profile, const char *rows);

/* A send of fresh data, checked at both ends. */
void pass_message(const struct side *s, const struct side *far, size_t length);

#endif
