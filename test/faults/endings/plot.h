/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One connection that ends in a chosen way. Each end is a process that follows its script, and
 * notes what it was told. Their memory is shared with the case, which can so judge a dead end too.
 */
#ifndef TEST_FAULTS_ENDINGS_PLOT_H
#define TEST_FAULTS_ENDINGS_PLOT_H

#include "test/faults/faults.h"

enum {
	STEPS = 16,
	SLOTS = 32,
	SMALL = 1000,
	BYSTANDER_SENDS = 8,
};

enum ending {
	STAYS,
	GRACEFUL,
	ABRUPT,
	EP_FREE,
	IA_CLOSE,
	EXIT,
	EXEC,
	KILL,
	STOP_AND_KILL,
	CUT, /* which shared memory outlasts, and then ends gracefully */
	ENDINGS,
};

struct step {
	enum op op;
	size_t length;
	uint64_t seed;
};

struct script {
	enum ending ending;
	struct step steps[STEPS];
	unsigned count;
	bool posts_late; /* its receives, one at a time, once the ending has begun */
	bool shares_srq; /* with a bystander's connection */
	bool polls;	 /* or makes no call, until its ending */
	uint64_t delay_to_posts, delay_to_ending;
};

enum stage {
	STARTED,
	LISTENING,
	ESTABLISHED,
	POSTED,
	ENDING,
};

struct record {
	_Atomic enum stage stage;
	struct contact contact;
	DAT_RMR_CONTEXT key;
	bool in_shared_memory;

	unsigned succeeded, receives_posted, received;
	bool was_draining;	/* its graceful disconnect found the connection open */
	DAT_EVENT_NUMBER event; /* the closing one, or 0 */
	bool has_digest;
	uint64_t digest; /* of its memory, once it had let go of the connection */
};

/* Each has a slot for every step. The shelf is what the peer reads. */
enum area {
	OUTBOX,
	SHELF,
	INBOX,
	TARGET,
	FETCHED,
	AREAS,
};

struct end {
	struct script script;
	struct record record;
	struct end *peer;
	bool active;
	uint8_t *memory;
	size_t slot_size;
};

static inline uint8_t *slot(const struct end *end, enum area area, size_t index)
{
	return end->memory + (area * (size_t)SLOTS + index) * end->slot_size;
}

static inline size_t memory_size(const struct end *end)
{
	return (size_t)AREAS * SLOTS * end->slot_size;
}

/* plot.c */
/* Runs both ends, and judges them. Gives the bytes that were seen to have arrived. */
uint64_t plot_run(const struct script *active, const struct script *passive);
/* The send with that number, or NULL. */
const struct step *nth_send(const struct script *script, unsigned number);
size_t receive_length(const struct end *end, unsigned number);
/* Of all that the peer could change. */
uint64_t memory_digest(const struct end *end);

/* end.c */
noreturn void end_play(struct end *end);

/* oracle.c: judges what this end was told, and what became of its requests. */
uint64_t oracle_judge(const struct end *end);

#endif
