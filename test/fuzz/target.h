/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A software IA that accepts whoever comes, keeps receives posted, and watches its memory's edges.
 */
#ifndef TEST_FUZZ_TARGET_H
#define TEST_FUZZ_TARGET_H

#include "test/fuzz/fuzz.h"
#include "test/unit/raw_peer.h"

extern struct rig target;

void target_open(const char *parameters);
/* Replaces each "KEY!" with the key of the exposed memory, in this byte order. */
void target_insert_key(uint8_t *bytes, size_t size, bool big_endian);
/* For a connection that the caller has had accepted: starts a read and an atomic on it. */
void target_fetch(void);
/* Has the IA take in what has come so far. */
void target_poll(void);
/* Serves a peer that has said all it will, until its connection has ended. Closes the socket. */
void target_serve(int fd);

#endif
