// SPDX-License-Identifier: BSD-2-Clause
/*
 * Writes, reads and atomics as our own loads and stores, where the peer's registered memory is
 * shared memory that we can map too. Whatever is refused here goes another way, and in the end by
 * the ring, where the target judges it and names the fault.
 */
#include <errno.h>
#include <stdlib.h>

#include "dapl/soft/shm/channel.h"
#include "dat/common/log.h"

struct mapped_key {
	uint32_t key, slot;
	struct grant grant;
	struct view view;
	struct run run;
};

struct mapped_keys {
	struct view presence;
	struct mapped_key *latest; /* that mapped_knows() has found */
	struct mapped_key *of_slot[GRANTS];
};

static void forget(struct mapped_key **entry)
{
	if (*entry)
		view_close(&(*entry)->view);
	free(*entry);
	*entry = NULL;
}

static int map(struct channel *channel, struct mapped_key *mapped)
{
	struct view *presence = &channel->mapped->presence;
	const int error = presence->memory
				  ? 0
				  : view_open(presence, channel->link.peer_pid,
					      channel->peer->presence, sizeof(uint32_t), false);

	/* It is read with no further check. */
	if (error || presence->backing) {
		view_close(presence);
		return error ? error : EPROTO;
	}
	return view_open(&mapped->view, channel->link.peer_pid, mapped->grant.source,
			 mapped->grant.length, mapped->grant.rights & PRIVILEGES_REMOTE_MODIFY);
}

/* A key that cannot be mapped is remembered too. */
static COLD struct mapped_key *learn(struct channel *channel, uint32_t slot, uint32_t key)
{
	if (!channel->mapped)
		channel->mapped = calloc(1, sizeof(*channel->mapped));

	struct mapped_key *mapped = channel->mapped ? calloc(1, sizeof(*mapped)) : NULL;

	if (!mapped || !grant_read(channel, slot, key, &mapped->grant)) {
		free(mapped);
		return NULL;
	}
	forget(&channel->mapped->of_slot[slot]);
	channel->mapped->of_slot[slot] = mapped;
	mapped->key = key;
	mapped->slot = slot;

	const int error = mapped->grant.source.kind && shm_grants_keys(channel->link.sia)
				  ? map(channel, mapped)
				  : 0;

	if (error)
		log_info("%s: cannot map the memory of the peer with pid %d (%s); copying instead",
			 ia_name(&channel->link.sia->ia), channel->link.peer_pid, strerror(error));
	return mapped;
}

bool mapped_knows(struct channel *channel, uint32_t key)
{
	const uint32_t slot = grant_slot(channel->peer, key);

	if (slot == GRANTS)
		return false;

	struct mapped_key *mapped = channel->mapped ? channel->mapped->of_slot[slot] : NULL;

	if (unlikely(!mapped || mapped->key != key))
		mapped = learn(channel, slot, key);
	if (!mapped || !mapped->view.memory)
		return false;
	channel->mapped->latest = mapped;
	return true;
}

static ALWAYS_INLINE void leave(struct channel *channel)
{
	atomic_store_explicit(&channel->own->touching, 0, memory_order_release);
}

/* Where that part of the work's target is, or NULL. Until leave(), its key is not freed. */
static ALWAYS_INLINE char *enter(struct channel *channel, struct mapped_key *mapped,
				 const struct work *work, uint32_t offset, uint32_t length)
{
	if (unlikely(!grant_allows(&mapped->grant, work)))
		return NULL;

	char *memory = mapped->view.memory + (work->remote_address - mapped->grant.base) + offset;

	if (unlikely(!backing_holds(mapped->view.backing, &mapped->run, memory, length,
				    work->op != OP_READ)))
		return NULL;
	/* Pairs with grant_withdraw(). */
	channel->own->touching = work->key;
	if (likely(mapped->key == work->key && channel->peer->granted[mapped->slot] == work->key &&
		   (*(_Atomic uint32_t *)(void *)channel->mapped->presence.memory &
		    FUTEX_TID_MASK)))
		return memory;
	leave(channel);
	return NULL;
}

bool mapped_write(struct channel *channel, uint32_t key, uint64_t address, const void *payload,
		  uint32_t length)
{
	const struct work work = {
		.op = OP_WRITE, .length = length, .key = key, .remote_address = address
	};
	char *memory = enter(channel, channel->mapped->latest, &work, 0, length);

	if (!memory)
		return false;
	place(memory, payload, length);
	leave(channel);
	return true;
}

static bool do_atomic(const struct work *work, char *memory, const struct span *result)
{
	_Atomic uint64_t *word = (void *)memory;
	uint64_t original = work->compare;

	if ((uintptr_t)memory % sizeof(*word))
		return false;
	if (work->op == OP_FETCH_ADD)
		original = atomic_fetch_add(word, work->operand);
	else
		atomic_compare_exchange_strong(word, &original, work->operand);
	span_place(result, &original, sizeof(original));
	return true;
}

static bool move_slice(struct channel *channel, const struct work *work, uint32_t offset,
		       uint32_t length)
{
	const struct link *link = &channel->link;
	struct mapped_key *mapped = channel->mapped->latest;
	const bool writes = work->op == OP_WRITE;
	struct span local;
	char *memory = span_of_work(&local, link->keys, link->ep->pz,
				    writes ? RIGHT_LOCAL : RIGHTS_LOCAL_WRITE, work, offset, length)
			       ? enter(channel, mapped, work, offset, length)
			       : NULL;
	bool moved = memory != NULL;

	if (moved && writes)
		span_gather_in_place(&local, memory, length);
	else if (moved && work->op == OP_READ)
		span_place(&local, memory, length);
	else if (moved)
		moved = do_atomic(work, memory, &local);
	leave(channel);
	if (moved && length > SMALL_MAX) {
		run_extend(&mapped->run, mapped->view.backing);
		run_extend(region_run(link->keys, local.region), local.region->backing);
	}
	return moved;
}

bool mapped_transfer(struct channel *channel, const struct work *work)
{
	const uint32_t position = channel->link.cursor.request;
	const uint32_t offset = channel->sliced_request == position ? channel->sliced_bytes : 0;
	const uint32_t rest = work->length - offset;
	/* The tail is never split. */
	const uint32_t length = rest < TURN_BYTES + TAIL_SIZE ? rest : TURN_BYTES;

	channel->sliced_bytes = 0;
	if (work->op == OP_WRITE_IMMEDIATE || !move_slice(channel, work, offset, length))
		return false;
	channel->turn_bytes += length;
	if (length == rest) {
		outbound_skip(&channel->link, 0);
		return true;
	}
	channel->sliced_request = position;
	channel->sliced_bytes = offset + length;
	return true;
}

void mapped_sweep(struct channel *channel)
{
	for (uint32_t slot = 0; channel->mapped && slot < GRANTS; slot++) {
		struct mapped_key **entry = &channel->mapped->of_slot[slot];

		if (*entry && (*entry)->key != channel->peer->granted[slot])
			forget(entry);
	}
}

void mapped_fini(struct channel *channel)
{
	if (!channel->mapped)
		return;
	for (uint32_t slot = 0; slot < GRANTS; slot++)
		forget(&channel->mapped->of_slot[slot]);
	view_close(&channel->mapped->presence);
	free(channel->mapped);
	channel->mapped = NULL;
}
