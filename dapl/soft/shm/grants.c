// SPDX-License-Identifier: BSD-2-Clause
/*
 * The keys that a peer may use by itself. The target lets the initiator do the checks, by granting
 * it each key that it has once used rightly.
 */
#include "dapl/soft/shm/channel.h"

/* A vacant one if there is one, else any. */
static uint32_t slot_for_new(const struct channel *channel, uint32_t key)
{
	const uint32_t first = grant_first_slot(key);

	for (uint32_t slot = first; slot < first + GRANT_WAYS; slot++)
		if (!channel->own->granted[slot])
			return slot;
	return first + channel->got.cell % GRANT_WAYS;
}

void grant_add(struct channel *channel, uint32_t key)
{
	struct region *region = keys_find(channel->link.keys, key);

	if (!shm_grants_keys(channel->link.sia) || channel->is_fenced || !region ||
	    region->pz != channel->link.ep->pz || !exposure_add(channel, region))
		return;

	const uint32_t slot = slot_for_new(channel, key);
	/* A strict IA must see each read, to count it. */
	const unsigned withheld = channel->link.sia->ia.strict ? DAT_MEM_PRIV_REMOTE_READ_FLAG : 0U;

	channel->own->granted[slot] = 0;
	full_fence();
	channel->own_grants[slot] = (struct grant){ .rights = region->rights & ~withheld,
						    .base = region->base,
						    .length = region->length,
						    .memory = (uintptr_t)region->memory,
						    .source = region->source };
	if (region->source.kind && !channel->own->offers_mappings) {
		channel->own->presence = channel->link.sia->shm.presence.source;
		channel->own->offers_mappings = true;
	}
	channel->own->granted[slot] = key;
}

/* Pairs with the peer's last look at the key: it sees none, or we see that it is using it. */
void grant_withdraw(struct channel *channel, uint32_t key)
{
	_Atomic uint32_t *granted = channel->own->granted;

	for (uint32_t slot = 0; slot < GRANTS; slot++)
		if (granted[slot] && (!key || granted[slot] == key))
			granted[slot] = 0;
}

bool grant_read(const struct channel *channel, uint32_t slot, uint32_t key, struct grant *out)
{
	*out = *(const volatile struct grant *)&channel->peer_grants[slot];
	acquire_fence();
	return channel->peer->granted[slot] == key;
}
