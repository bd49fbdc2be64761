// SPDX-License-Identifier: BSD-2-Clause
/*
 * Which regions a peer on this host may be copying to or from by itself, and ending that. A record
 * for each pair of region and channel lets a free visit only the channels concerned. The peer says
 * which key it is copying with, and a key is not freed under it.
 */
#include <stdlib.h>

#include "dapl/os/tasks.h"
#include "dapl/soft/shm/channel.h"
#include "dat/common/log.h"

/* By then a peer that is not blocked inside its call has left it, or has yet to enter it. */
#define COPY_PATIENCE (2 * SECONDS)
#define LOOK_INTERVAL (10 * MILLISECONDS)

/* On two lists, under exposures_lock. Only the holder of the IA's lock removes one. */
struct exposure {
	struct list of_region, of_channel;
	const struct region *region;
	struct channel *channel;
};

static struct lock *exposures_lock(struct soft_ia *sia)
{
	return &sia->shm.exposures_lock;
}

/* It is on both lists or on neither, so the search ends with the shorter. */
static bool is_recorded(const struct channel *channel, const struct region *region)
{
	for (const struct list *ours = channel->exposures.next, *its = region->exposures.next;
	     ours != &channel->exposures && its != &region->exposures;
	     ours = ours->next, its = its->next)
		if (container_of(ours, const struct exposure, of_channel)->region == region ||
		    container_of(its, const struct exposure, of_region)->channel == channel)
			return true;
	return false;
}

static uint32_t *recent_key(struct channel *channel, uint32_t key)
{
	return &channel->exposed_keys[key % ARRAY_SIZE(channel->exposed_keys)];
}

bool exposure_add(struct channel *channel, struct region *region)
{
	/* An RMR's key dies in calls that cannot wait or fail. */
	if (!(region->rights & RIGHT_LOCAL))
		return false;
	if (*recent_key(channel, region->key) == region->key)
		return true;

	struct exposure *exposure = malloc(sizeof(*exposure));

	if (!exposure)
		return false;
	*exposure = (struct exposure){ .region = region, .channel = channel };
	lock_acquire(exposures_lock(channel->link.sia));
	if (!is_recorded(channel, region)) {
		list_append(&region->exposures, &exposure->of_region);
		list_append(&channel->exposures, &exposure->of_channel);
		exposure = NULL;
	}
	lock_release(exposures_lock(channel->link.sia));
	free(exposure);
	*recent_key(channel, region->key) = region->key;
	return true;
}

static void exposure_free(struct exposure *exposure)
{
	struct lock *lock = exposures_lock(exposure->channel->link.sia);

	lock_acquire(lock);
	list_remove(&exposure->of_region);
	list_remove(&exposure->of_channel);
	lock_release(lock);
	free(exposure);
}

static bool is_among(uint32_t in_use, uint32_t key)
{
	return in_use && (in_use == key || !key);
}

/*
 * Waits until the peer's word no longer shows that key or, given 0, any. Returns false, with what
 * its threads are doing, once they are seen to be stopped or patience has run out.
 */
static bool await_word(const struct channel *channel, const _Atomic uint32_t *word, uint32_t key,
		       enum task_activity *activity)
{
	const int64_t start = clock_now();
	int64_t next_look = start + LOOK_INTERVAL;

	for (unsigned tries = 0; is_among(*word, key) && !channel_peer_has_gone(channel); tries++) {
		const int64_t now = clock_now();

		back_off(tries);
		if (now < next_look)
			continue;
		next_look = now + LOOK_INTERVAL;
		*activity = tasks_activity(channel->link.peer_pid);
		if (*activity == TASKS_STOPPED || now > start + COPY_PATIENCE)
			return !is_among(*word, key);
	}
	return true;
}

/* A call that the peer has yet to make will find its reach shut. Nobody is stopped inside one. */
static bool await_call(const struct channel *channel, uint32_t key)
{
	enum task_activity activity = TASKS_OTHER;

	if (!is_among(channel->peer->copying, key))
		return true;
	channel->peer->reach[1].iov_len = 0;
	full_fence();
	return await_word(channel, &channel->peer->copying, key, &activity) ||
	       activity != TASKS_COPYING;
}

/* Nothing can take a mapping away from a peer that is stopped in the middle of using it. */
static bool await_touch(const struct channel *channel, uint32_t key)
{
	enum task_activity activity;

	return !is_among(channel->peer->touching, key) ||
	       await_word(channel, &channel->peer->touching, key, &activity);
}

static bool give_up_on(const struct channel *channel)
{
	log_error(
		"%s: the peer with pid %d is stopped or blocked inside a copy to or from registered memory; keep that memory until it goes on or dies",
		ia_name(&channel->link.sia->ia), channel->link.peer_pid);
	return false;
}

static bool await_copy(const struct channel *channel, uint32_t key)
{
	while (!await_call(channel, key) || !await_touch(channel, key))
		if (!channel->link.sia->ia.closing)
			return give_up_on(channel);
	return true;
}

static void withdraw(struct channel *channel, const struct region *region)
{
	const uint32_t key = region->key;
	ENGINE_SCOPE(channel->link.engine);

	if (*recent_key(channel, key) == key)
		*recent_key(channel, key) = 0;
	grant_withdraw(channel, key);
	rendezvous_withdraw(channel, key);
	/* Or its mapping would keep the memory. */
	if (region->source.kind)
		channel_ring_bell(channel);
}

/* No engine knows the region any more, so its list does not grow. */
bool shm_revoke(struct region *region)
{
	list_for_each(struct exposure, exposure, &region->exposures, of_region)
		withdraw(exposure->channel, region);
	list_for_each(struct exposure, exposure, &region->exposures, of_region) {
		if (!await_copy(exposure->channel, region->key))
			return false;
		exposure_free(exposure);
	}
	return true;
}

bool exposures_close(struct channel *channel)
{
	if (list_empty(&channel->exposures))
		return true;
	grant_withdraw(channel, 0);
	channel->rendezvous_source.iov_len = 0;
	channel->own->rendezvous.key = 0;
	return await_copy(channel, 0);
}

static bool withdraw_mappings(struct channel *channel)
{
	ENGINE_SCOPE(channel->link.engine);

	channel->is_fenced = true;
	grant_withdraw(channel, 0);
	return channel->own->offers_mappings;
}

bool channel_fence(struct link *link)
{
	struct channel *channel = channel_of(link);

	return !withdraw_mappings(channel) || await_touch(channel, 0) || give_up_on(channel);
}

bool shm_fence_closed(struct soft_ia *sia, const struct ep *ep)
{
	list_for_each(struct channel, channel, &sia->shm.stuck, stuck)
		if ((!ep || channel->ep == ep) && !await_touch(channel, 0))
			return give_up_on(channel);
	return true;
}

void exposures_forget(struct channel *channel)
{
	list_for_each(struct exposure, exposure, &channel->exposures, of_channel)
		exposure_free(exposure);
}
