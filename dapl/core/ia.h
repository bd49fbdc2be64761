/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An open interface adapter, which owns every other object.
 *
 * Lock order: that of the process's list of IAs, the IA's, an EP's request queue's, its receive
 * queue's, an EVD's, an SRQ's, the asynchronous EVD's; then a CNO's, rmr_lock, tasks_lock or the
 * slabs'. A transport may give queues, EVDs and SRQs one lock. Only the holder of the IA's lock
 * may take two such locks, and so it may take them in any order.
 */
#ifndef DAPL_CORE_IA_H
#define DAPL_CORE_IA_H

#include "dapl/os/address.h"
#include "dapl/os/lock.h"
#include "dapl/core/agent.h"
#include "dapl/core/object.h"
#include "dapl/core/observer.h"
#include "dapl/os/poller.h"
#include "dapl/os/sys.h"
#include "dapl/core/thread.h"
#include "dapl/os/timer.h"
#include "dapl/core/transport.h"

enum {
	PRIVATE_DATA_MAX = 256,
	EVD_LENGTH_MAX = 1 << 22,
	RMR_BUCKETS = 64,
	NAMED_ATTRIBUTES = 16,
	SPARE_BELLS = 8,
};

/* For waiters that go to sleep. One is made at open, so a single thread never needs more. */
struct spare_bells {
	atomic_int bells[SPARE_BELLS];
};

/* What a device can do, beyond DAT_IA_ATTR. */
struct features {
	const char *fabric;
	const char *device;
	const char *wire; /* which provider of DAPL's it connects to, or NULL */
	uint32_t mtu;
	uint32_t private_data_max;
	DAT_COUNT srq_segments_max;
	bool immediate_data;
	bool atomics;
	bool datagrams;
	bool ep_scoped_rmrs;
	bool invalidate;
	bool srq_growth;
	bool srq_in_other_pz;
	bool solicited_wait; /* if not, every message wakes the receiver */
	bool late_receive;   /* a send waits for its receive */
	bool write_placed;   /* by the time that it completes */
	bool read_needs_remote_write;
};

/* What the counters need beyond the numbers of objects. */
enum tally {
	TALLY_OWN_EVDS_MADE,
	TALLY_OWN_EVDS_FREED,
	TALLY_PUBLIC_ANY,
	TALLY_REQUESTED,
	TALLY_ACCEPTED,
	TALLY_REJECTED,
	TALLY_BACKLOG_FULL,
	TALLY_ACTIVE_ESTABLISHED,
	TALLY_PASSIVE_ESTABLISHED,
	TALLY_PEER_REJECTED,
	TALLY_REFUSED,
	TALLY_TIMED_OUT,
	TALLY_BROKEN,
	TALLY_DISCONNECTS_ASKED,
	TALLY_RESOLVED,
	TALLIES,
};

/* For every transport's table of options. */
#define PEER_TIMEOUT_OPTION                                                            \
	{                                                                              \
		"peer_timeout", offsetof(struct ia, peer_timeout), 30, 3, 86400, NULL, \
		{                                                                      \
			NULL                                                           \
		}                                                                      \
	}

struct ia {
	struct object obj;
	struct lock lock;

	/* Fixed once open. */
	union address address;
	const struct addressing *addressing;
	DAT_IA_ATTR attr;
	struct features features;
	DAT_NAMED_ATTR named[NAMED_ATTRIBUTES];
	DAT_COUNT named_count;
	char mtu_text[12];
	struct evd *async_evd; /* may be NULL, or another IA's and so be gone */
	uint32_t async_serial;
	struct evd *sink; /* stands in for the EVDs that an EP was not given */

	struct list in_process; /* see fork.h */

	int peer_timeout; /* seconds, within which a silent peer's connection is broken */
	int strict;	  /* see strict.h */

	/* Under lock. */
	bool closing;
	int cancel_state; /* of the caller that has the lock, before ia_enter() */
	struct list objects[OBJECT_TYPES];
	struct poller poller;
	struct timers timers;
	struct thread thread;
	struct agents agents;
	uint64_t created[OBJECT_TYPES], freed[OBJECT_TYPES], tallies[TALLIES];
	uint64_t *counters_at_reset;

	struct spare_bells spare_bells;
	_Atomic uint64_t async_errors;
	_Atomic int64_t spin_time; /* how long polling is likely to beat going to sleep */

	/* Completions unbind RMRs, so their bindings have a lock of their own. */
	struct lock rmr_lock;
	struct list bound_rmrs[RMR_BUCKETS]; /* by key */

	struct observer observer;
};

/*
 * Locks and returns the IA of a live object of that type, or returns NULL. The caller cannot be
 * cancelled until it leaves, which a variable declared LOCKED does when it goes out of scope.
 */
struct ia *ia_enter(DAT_HANDLE handle, DAT_HANDLE_TYPE type);
struct ia *ia_enter_any(DAT_HANDLE handle);
void ia_leave(struct ia **ia);
#define LOCKED __attribute__((cleanup(ia_leave)))

/* Under the IA's lock: takes an object's lock, which may be that one, or be held already. */
void ia_lock_inner(const struct ia *ia, struct lock *lock);
void ia_unlock_inner(const struct ia *ia, struct lock *lock);

static inline void ia_share_lock(struct ia *ia, struct relatives relatives)
{
	if (transport.share_lock)
		transport.share_lock(ia, &relatives);
}

static inline const char *ia_name(const struct ia *ia)
{
	return ia->obj.provider->device_name;
}

static inline struct address_text ia_describe_peer(const struct ia *ia, const union address *peer)
{
	return ia->addressing->describe(peer);
}

/* The handle that the consumer holds, which the registry made. */
DAT_IA_HANDLE ia_public_handle(struct ia *ia);

/* Whether a value is from 0 to its limit. If it is not, this says so, and what the limit is. */
bool ia_allows(const struct ia *ia, const char *what, int64_t value, int64_t limit);

/* Refuses once the IA has limit objects of the type. */
static inline bool ia_has_room(const struct ia *ia, DAT_HANDLE_TYPE type, DAT_COUNT limit)
{
	return ia_allows(ia, "the number of objects of this type",
			 (int64_t)(ia->created[type] - ia->freed[type]) + 1, limit);
}

/* DAT_EVD_OUT_OF_SCOPE if the IA has none, or had that of another IA which has been closed. */
DAT_EVD_HANDLE ia_async_handle(const struct ia *ia);
/* Callable under any lock that precedes the asynchronous EVD's. */
void ia_post_async(struct ia *ia, DAT_EVENT_NUMBER number, DAT_HANDLE subject, DAT_COUNT reason);

/* For transport.ia_open(): logs why the adapter is not there, and returns the status for that. */
DAT_RETURN ia_open_failure(const struct ia *ia, const char *format, ...) PRINTF_LIKE(2, 3) COLD;

/* Completes ia->attr and the named attributes from what the transport reported. */
void ia_describe(struct ia *ia);

#endif
