// SPDX-License-Identifier: BSD-2-Clause
/*
 * Writes and reads by process_vm_writev() and process_vm_readv(), for a peer that is not polling.
 *
 * A pid may come to mean another program, by an exec or by being given out again. So each call
 * first touches the canary, a page at a random address that only the intended program has. The
 * kernel stops at the first fault, and keeps to one address space for the whole call.
 */
#include <errno.h>
#include <sys/mman.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "dapl/soft/shm/channel.h"
#include "dat/common/compat.h"
#include "dat/common/log.h"

/* The kernel places no mapping in this part of a 64-bit address space by itself. */
#define CANARY_LOWEST UINT64_C(0x200000000000)
#define CANARY_SPREAD UINT64_C(0x1fffffff0000)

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
				    (long)channel->link.peer_pid, parts, local->count + 1UL,
				    channel->own->reach, 2UL, 0UL);

	if (copied < 0 && errno != EFAULT && errno != ENOMEM) {
		log_info(
			"%s: cross-memory calls to the peer with pid %d fail (%s); using the rings instead",
			ia_name(&channel->link.sia->ia), channel->link.peer_pid, strerror(errno));
		channel->may_copy = false;
		channel->own->takes_rendezvous = false;
	}
	channel->turn_bytes += (uint32_t)length;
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

	if (!span_of_work(&local, link->keys, link->ep->pz,
			  writes ? RIGHT_LOCAL : RIGHTS_LOCAL_WRITE, work, 0, length) ||
	    (length == work->length && !set_tail_apart(&local)))
		return false;
	return writes ? direct_copy(channel, true, &local) : read_and_place_tail(channel, &local);
}

static bool copy_if_granted(struct channel *channel, const struct work *work, uint32_t length)
{
	const uint32_t slot = grant_slot(channel->peer, work->key);
	struct grant grant;

	if (slot == GRANTS || !grant_read(channel, slot, work->key, &grant) ||
	    !grant_allows(&grant, work))
		return false;

	const uint64_t remote = grant.memory + (work->remote_address - grant.base);

	direct_begin(channel, work->key, (struct iovec){ (void *)(uintptr_t)remote, length });

	/* Pairs with grant_withdraw(). */
	const bool copied =
		channel->peer->granted[slot] == work->key && copy_work(channel, work, length);

	direct_end(channel);
	return copied;
}

/* Whatever is refused here goes by the ring, where the target judges it and names the fault. */
bool direct_transfer(struct channel *channel, const struct work *work)
{
	if ((work->op != OP_WRITE && work->op != OP_READ) || work->length > COPY_MAX)
		return false;

	const uint32_t left = work->op == OP_WRITE && channel->peer->places_tails ? TAIL_SIZE : 0;

	if (work->length <= left || !copy_if_granted(channel, work, work->length - left))
		return false;
	outbound_skip(&channel->link, left);
	return true;
}
