/* SPDX-License-Identifier: BSD-2-Clause */
/* A software IA with one of each object, for tests that play its peer on a bare socket. */
#ifndef TEST_UNIT_RIG_H
#define TEST_UNIT_RIG_H

#include <dat2/dat_ib_extensions.h>

#include "test/unit/unit.h"

#define EVERY_RIGHT (DAT_MEM_PRIV_ALL_FLAG | DAT_IB_MEM_PRIV_REMOTE_ATOMIC)
#define MUST(...) REQUIRE((__VA_ARGS__) == DAT_SUCCESS)

enum {
	RIG_MEMORY = 1 << 20,
	RIG_DEPTH = 64,
	UNTOUCHED = 0xee, /* what the memory holds at first */
	PATIENCE_MS = 20000,
};

struct rig {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE requests, connections, completions;
	DAT_EP_HANDLE ep; /* the latest */
	DAT_CONN_QUAL port;
	uint8_t *memory;
	uint32_t key; /* to all of it, with every right */
};

/* Opens an IA with these adapter parameters, and listens. */
void rig_open(struct rig *rig, const char *parameters);
uint32_t rig_register(const struct rig *rig, DAT_PZ_HANDLE pz, size_t length, unsigned privileges);
DAT_EP_HANDLE rig_new_ep(struct rig *rig);
void rig_post_receive(const struct rig *rig, size_t offset, uint32_t length);
void rig_post_send(const struct rig *rig, uint32_t length);
void connect_to_port(DAT_EP_HANDLE ep, DAT_CONN_QUAL port);
/* Accepts the next request with a new EP. */
void rig_accept(struct rig *rig);

DAT_EVENT expect_next(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number);
DAT_DTO_COMPLETION_EVENT_DATA next_completion(const struct rig *rig);
bool is_empty(DAT_EVD_HANDLE evd);
bool is_untouched(const struct rig *rig, size_t from, size_t to);

#endif
