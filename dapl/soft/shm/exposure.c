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

/*
 * Waits until the peer can no longer copy with that key or, given 0, with any. A call that it has
 * yet to make will find its reach shut, and a thread is never stopped inside one.
 */
static bool await_copy(const struct channel *channel, uint32_t key)
{
	const struct ia *ia = &channel->link.sia->ia;
	int64_t deadline = 0, next_look = 0;
	unsigned tries = 0;

	for (uint32_t in_use; (in_use = channel->peer->copying) && (in_use == key || !key);) {
		const int64_t now = clock_now();

		if (!deadline) {
			channel->peer->reach[1].iov_len = 0;
			full_fence();
			deadline = now + COPY_PATIENCE;
			next_look = now + LOOK_INTERVAL;
		}
		if (channel_peer_has_gone(channel))
			break;
		back_off(tries++);
		if (now < next_look)
			continue;
		next_look = now + LOOK_INTERVAL;

		const enum task_activity activity = tasks_activity(channel->peer_pid);

		if (activity == TASKS_STOPPED || (activity == TASKS_OTHER && now > deadline))
			break;
		if (now > deadline && !ia->closing) {
			log_error(
				"%s: a peer on this host is blocked inside a copy to or from registered memory, perhaps by a page fault",
				ia_name(ia));
			return false;
		}
	}
	return true;
}

static void withdraw(struct channel *channel, uint32_t key)
{
	ENGINE_SCOPE(channel->link.engine);

	if (*recent_key(channel, key) == key)
		*recent_key(channel, key) = 0;
	direct_withdraw(channel, key);
	rendezvous_withdraw(channel, key);
}

/* No engine knows the region any more, so its list does not grow. */
bool shm_revoke(struct region *region)
{
	list_for_each(struct exposure, exposure, &region->exposures, of_region)
		withdraw(exposure->channel, region->key);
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
	direct_withdraw(channel, 0);
	channel->rendezvous_source.iov_len = 0;
	channel->own->rendezvous.key = 0;
	return await_copy(channel, 0);
}

void exposures_forget(struct channel *channel)
{
	list_for_each(struct exposure, exposure, &channel->exposures, of_channel)
		exposure_free(exposure);
}
