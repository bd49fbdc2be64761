/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Two ends of a channel, on the provider that is linked into this program. Their engines have no
 * threads, so data moves only when a test says so. An end that has failed is closed by its IA's
 * thread, and from then on its channel must not be touched.
 */
#ifndef TEST_UNIT_PAIR_H
#define TEST_UNIT_PAIR_H

#include "dapl/soft/engine/state.h"
#include "dapl/soft/shm/channel.h"
#include "test/unit/rig.h"

#define QUIET .flags = DAT_COMPLETION_SUPPRESS_FLAG

enum {
	SIDE_MEMORY = COPY_MAX + (1 << 20),
	NO_COMPLETION = -1,
};

struct side {
	struct rig rig; /* its memory is this side's alone, and holds zeros at first */
	struct soft_ia *sia;
	struct channel *channel;
	DAT_LMR_HANDLE lmr; /* of rig.key */
};

/* In most tests the first makes the requests. */
extern struct side near, far;

/* The buffers at the two ends have the same offset. */
struct transfer {
	enum op op;
	uint32_t length, offset;
	uint32_t split; /* where the local buffer is cut in two, if not 0 */
	DAT_COMPLETION_FLAGS flags;
};

void pair_open_unconnected(void);
/* Frees the EPs that there were. */
void pair_connect(void);
void pair_open(void);
/* Steps both until nothing moves. */
void pair_settle(void);
/* Has the far end grant its key, and go to sleep. */
void pair_earn_grant(void);
bool pair_agrees(size_t offset, size_t length);
/* Whether the near end's request is done and in place without any step of the far end's. */
bool pair_bypasses_ring(struct transfer transfer);
#define BYPASSES(...) pair_bypasses_ring((struct transfer){ .op = __VA_ARGS__ })

/* Keeps the thread of its IA waiting until the end of the block. */
#define IA_SCOPE(side) \
	struct ia *ia LOCKED __attribute__((unused)) = ia_enter((side)->rig.pz, DAT_HANDLE_TYPE_PZ)
/* Holds the lock of its engine until the end of the block. */
#define SIDE_SCOPE(side)                                                               \
	struct lock *const side_scope __attribute__((cleanup(engine_leave), unused)) = \
		side_enter(side)
struct lock *side_enter(const struct side *side);

/* Gives the side a new key, to the start of its memory. */
void side_register(struct side *side, size_t length, unsigned privileges);
/* The same, with a key of the test's choice. Its slot in the table must be vacant. */
void side_register_as(struct side *side, uint32_t key);
/* Binds the RMR to the start of that key's memory, and returns the new key. */
uint32_t side_bind(const struct side *side, DAT_RMR_HANDLE rmr, uint32_t length);
/* Gives it new memory, in a file with these seals, and a key. Returns the file. */
int side_share_memory(struct side *side, unsigned seals);
/* Fills the source with new bytes, none of them 0. An atomic adds or stores 1. */
void side_post(struct side *side, struct transfer transfer);
#define POST(side, ...) side_post(side, (struct transfer){ .op = __VA_ARGS__ })
/* One turn of its link. True if anything moved. */
bool side_step(struct side *side);
bool side_arm(struct side *side, enum arming arming);
/* Acts on its socket, as a mover that has been woken does. */
void side_wake(struct side *side);
/* Takes the bells that have been rung for it, and returns how many. */
int side_bells(const struct side *side);
/* The status of its next completion, with no poll. */
int side_completion(struct side *side);
/* Its peer sees what it would see of a killed process. */
void side_die(const struct side *side);
bool side_is_blank(const struct side *side, size_t offset, size_t length);
/* From now on its peer seems to be a process that is stopped. */
void side_see_peer_stopped(const struct side *side);

/* Of this process, with that in their names. */
int count_mappings(const char *name);

/* These skip the test where something is missing. */
void need_advice(void);
void need_cross_memory(void);
void need_private_descriptors(void);

#endif
