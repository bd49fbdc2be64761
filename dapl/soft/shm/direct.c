// SPDX-License-Identifier: BSD-2-Clause
/*
 * Writes and reads by process_vm_writev() and process_vm_readv(), for a peer that is not polling.
 * The target lets the initiator do the checks, by granting it each key that it has used rightly.
 * The initiator says which key it is copying with, and a key is not freed under it.
 *
 * A pid may come to mean another program, by an exec or by being given out again. So each call
 * first touches the canary, a page at a random address that only the intended program has. The
 * kernel stops at the first fault, and keeps to one address space for the whole call.
 */
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/random.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "dapl/os/tasks.h"
#include "dapl/soft/shm/channel.h"
#include "dat/common/log.h"

/* By then a peer that is not blocked inside its call has left it, or has yet to enter it. */
#define COPY_PATIENCE (2 * SECONDS)
#define LOOK_INTERVAL (10 * MILLISECONDS)
/* The kernel places no mapping in this part of a 64-bit address space by itself. */
#define CANARY_LOWEST UINT64_C(0x200000000000)
#define CANARY_SPREAD UINT64_C(0x1fffffff0000)

enum {
	/* The IA's lock is held for the length of a call. */
	DIRECT_MAX = 8 << 20
};

static struct grant *grant_for(struct end *end, uint32_t key)
{
	return &end->grants[key % GRANTS];
}

void direct_lend(struct channel *channel, struct region *region)
{
	region->granted = true;
	if (!list_linked(&channel->granting))
		list_append(&channel->link.sia->shm.granting, &channel->granting);
}

void direct_grant(struct channel *channel, uint32_t key)
{
	struct soft_ia *sia = channel->link.sia;
	struct grant *grant = grant_for(channel->own, key);

	if (sia->options.shared_memory == SHM_RINGS_ONLY ||
	    atomic_load_explicit(&grant->key, memory_order_relaxed) == key)
		return;

	struct region *region = keys_find(&sia->keys, key);

	/* An RMR's key dies in calls that cannot wait or fail, so only an LMR's is granted. */
	if (!region || !(region->rights & RIGHT_LOCAL) || region->pz != channel->link.ep->pz)
		return;
	direct_lend(channel, region);
	grant->key = 0;
	grant->rights = region->rights;
	grant->base = region->base;
	grant->length = region->length;
	grant->memory = (uintptr_t)region->memory;
	grant->key = key;
}

/*
 * Waits until the peer can no longer copy with that key or, given 0, with any. A call that it has
 * yet to make will find its reach shut, and a thread is never stopped inside one.
 */
static bool await_copy(const struct channel *channel, uint32_t key)
{
	const struct ia *ia = &channel->link.sia->ia;
	int64_t deadline = 0, next_look = 0;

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
		sched_yield();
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

bool shm_revoke(struct soft_ia *sia, const struct region *region)
{
	list_for_each(struct channel, channel, &sia->shm.granting, granting) {
		struct grant *grant = grant_for(channel->own, region->key);

		/* Pairs with copy_if_granted(): it sees no key, or we see it copying. */
		if (grant->key == region->key)
			grant->key = 0;
		offer_withdraw(channel, region->key);
		if (!await_copy(channel, region->key))
			return false;
	}
	return true;
}

bool direct_close(struct channel *channel)
{
	if (!list_linked(&channel->granting))
		return true;
	for (size_t i = 0; i < GRANTS; i++)
		channel->own->grants[i].key = 0;
	channel->offered.iov_len = 0;
	channel->own->offer.key = 0;
	return await_copy(channel, 0);
}

bool direct_prepare(struct shm_ia *shm)
{
	uint64_t random = (uint64_t)clock_now() * UINT64_C(0x9e3779b97f4a7c15);

	if (shm->canary)
		return true;
	syscall(SYS_getrandom, &random, sizeof(random), GRND_NONBLOCK);

	void *page = mmap((void *)(uintptr_t)(CANARY_LOWEST + (random & CANARY_SPREAD)), 1,
			  PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return false;
	madvise(page, 1, MADV_DONTFORK);
	shm->canary = page;
	return true;
}

void direct_fini(struct shm_ia *shm)
{
	if (shm->canary)
		munmap(shm->canary, 1);
}

void direct_begin(struct channel *channel, uint32_t key, struct iovec remote)
{
	channel->own->reach[0] = (struct iovec){ (void *)(uintptr_t)channel->peer->canary, 1 };
	channel->own->reach[1] = remote;
	channel->own->copying = key;
}

void direct_end(struct channel *channel)
{
	atomic_store_explicit(&channel->own->copying, 0, memory_order_release);
}

bool direct_copy(struct channel *channel, bool writes, const struct span *local)
{
	struct iovec parts[ARRAY_SIZE(local->parts) + 1];
	char for_canary = 0;
	size_t length = 1;

	parts[0] = (struct iovec){ &for_canary, 1 };
	for (unsigned i = 0; i < local->count; i++) {
		parts[i + 1] = local->parts[i];
		length += local->parts[i].iov_len;
	}

	/* The kernel takes whole words, and a narrower argument may have anything above it. */
	const long copied = syscall(writes ? SYS_process_vm_writev : SYS_process_vm_readv,
				    (long)channel->peer_pid, parts, local->count + 1UL,
				    channel->own->reach, 2UL, 0UL);

	if (copied < 0 && errno != EFAULT && errno != ENOMEM) {
		log_info("%s: cross-memory calls fail (%s); using the rings instead",
			 ia_name(&channel->link.sia->ia), strerror(errno));
		channel->may_copy = false;
		channel->own->takes_offers = false;
	}
	return (size_t)copied == length;
}

/*
 * The kernel copies each local part by itself and in turn, and x86 keeps that order. A part of 8
 * bytes is one mov, except with fast short rep movsb. That may store its last byte again after a
 * receiver has cleared it: Ice Lake does, a few times in a million.
 */
bool direct_may_write_tails(bool twice_will_do)
{
#ifdef __x86_64__
	const unsigned extended_features = 7, fast_short_rep_movsb = 1U << 4;
	unsigned eax, ebx, ecx, edx = 0;

	__get_cpuid_count(extended_features, 0, &eax, &ebx, &ecx, &edx);
	return twice_will_do || !(edx & fast_short_rep_movsb);
#else
	(void)twice_will_do;
	return false;
#endif
}

/* Makes the tail the last part. False if it lies in several. */
static bool set_tail_apart(struct span *span)
{
	struct iovec *last = &span->parts[span->count - 1];

	if (last->iov_len > TAIL_SIZE) {
		last->iov_len -= TAIL_SIZE;
		span->parts[span->count++] =
			(struct iovec){ (char *)last->iov_base + last->iov_len, TAIL_SIZE };
	}
	return span->count == 1 || span->parts[span->count - 1].iov_len == TAIL_SIZE;
}

static bool read_and_place_tail(struct channel *channel, struct span *local)
{
	struct iovec *last = &local->parts[local->count - 1];
	char *const destination = last->iov_base;
	char tail[TAIL_SIZE];

	last->iov_base = tail;

	const bool copied = direct_copy(channel, false, local);

	last->iov_base = destination;
	if (copied)
		place(destination, tail, last->iov_len);
	return copied;
}

static bool copy_work(struct channel *channel, const struct work *work, uint32_t length)
{
	const struct link *link = &channel->link;
	const bool writes = work->op == OP_WRITE;
	struct span local;

	if (!span_of_work(&local, &link->sia->keys, link->ep->pz,
			  writes ? RIGHT_LOCAL : RIGHTS_LOCAL_WRITE, work, 0, length) ||
	    (length == work->length && !set_tail_apart(&local)))
		return false;
	return writes ? direct_copy(channel, true, &local) : read_and_place_tail(channel, &local);
}

static bool copy_if_granted(struct channel *channel, const struct work *work, uint32_t length)
{
	const struct grant *grant = grant_for(channel->peer, work->key);
	const uint32_t right = work->op == OP_WRITE ? DAT_MEM_PRIV_REMOTE_WRITE_FLAG
						    : DAT_MEM_PRIV_REMOTE_READ_FLAG;

	if (!work->key || grant->key != work->key)
		return false;

	const uint64_t base = grant->base, memory = grant->memory;
	const struct iovec remote = { (void *)(uintptr_t)(memory + (work->remote_address - base)),
				      length };

	direct_begin(channel, work->key, remote);

	const bool copied = (grant->rights & right) &&
			    range_within(work->remote_address, work->length, base, grant->length) &&
			    grant->key == work->key && copy_work(channel, work, length);

	direct_end(channel);
	return copied;
}

static bool peer_would_be_slower(const struct channel *channel, uint32_t length)
{
	const uint32_t interest = channel->peer->interest;

	return interest && !((interest & INTEREST_WHILE_POLLING) && length >= OFFER_MIN);
}

/* Whatever is refused here goes by the ring, where the target judges it and names the fault. */
bool direct_transfer(struct channel *channel)
{
	struct link *link = &channel->link;
	const struct work *work = channel->may_copy ? outbound_alone(link) : NULL;

	if (!work || (work->op != OP_WRITE && work->op != OP_READ) ||
	    work->length - 1 >= DIRECT_MAX || !peer_would_be_slower(channel, work->length) ||
	    channel->peer->cells_settled != channel->put.cell)
		return false;

	const uint32_t left = work->op == OP_WRITE && channel->peer->places_tails ? TAIL_SIZE : 0;

	if (work->length <= left || !copy_if_granted(channel, work, work->length - left))
		return false;
	outbound_skip(link, left);
	return true;
}
