/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What an IA tells datstat. It listens on a local socket with an abstract name, takes one byte as
 * the request, and answers with the IA's record and then each array in the order below. A record
 * holds no key and no payload. Any change of layout needs a new version in the name.
 */
#ifndef DAT_COMMON_SNAPSHOT_H
#define DAT_COMMON_SNAPSHOT_H

#include <stdint.h>

#define SNAPSHOT_SOCKET_PREFIX "dapple/stat/1/"

enum {
	SNAPSHOT_TEXT = 80,
	SNAPSHOT_LONG_TEXT = 256,
};

/* In place of a count that the transport cannot know. */
#define SNAPSHOT_UNKNOWN UINT64_MAX

struct snapshot_ia {
	char name[SNAPSHOT_LONG_TEXT];
	char device[SNAPSHOT_TEXT];
	char address[SNAPSHOT_TEXT];
	uint64_t regions, registered_bytes;
	uint64_t unanswered_requests; /* for a connection */
	uint64_t listeners, eps, srqs, evds, endings;
};

struct snapshot_listener {
	uint64_t qualifier, evd;
};

/* Counts are since the EP was made. */
struct snapshot_ep {
	uint64_t handle;
	char peer[SNAPSHOT_TEXT], carrier[SNAPSHOT_TEXT];
	uint64_t peer_pid, peer_is_local;
	uint64_t state; /* a DAT_EP_STATE */
	uint64_t request_evd, receive_evd, srq;
	uint64_t requests_posted, requests_completed;
	uint64_t requests_awaited; /* not complete, and due to raise an event */
	uint64_t receives_posted, receives_completed;
	uint64_t messages_received, messages_waiting;
	uint64_t bytes_sent, bytes_written, bytes_read, bytes_received;
};

struct snapshot_srq {
	uint64_t handle, length, available;
};

struct snapshot_evd {
	uint64_t handle;
	uint64_t flags; /* DAT_EVD_FLAGS */
	uint64_t length, events;
	uint64_t taken;	    /* dequeues that found an event, and waits */
	uint64_t threshold; /* of the thread that waits, or 0 */
};

struct snapshot_ending {
	char peer[SNAPSHOT_TEXT];
	char reason[SNAPSHOT_LONG_TEXT];
	uint64_t peer_pid;
	uint64_t event; /* a DAT_EVENT_NUMBER, or 0 if the EP was freed */
	uint64_t time;	/* seconds since 1970 */
};

/* Where the parts of one answer are. */
struct snapshot {
	struct snapshot_ia *ia;
	struct snapshot_listener *listeners;
	struct snapshot_ep *eps;
	struct snapshot_srq *srqs;
	struct snapshot_evd *evds;
	struct snapshot_ending *endings;
};

static inline uint64_t snapshot_size(const struct snapshot_ia *ia)
{
	return sizeof(*ia) + ia->listeners * sizeof(struct snapshot_listener) +
	       ia->eps * sizeof(struct snapshot_ep) + ia->srqs * sizeof(struct snapshot_srq) +
	       ia->evds * sizeof(struct snapshot_evd) +
	       ia->endings * sizeof(struct snapshot_ending);
}

static inline struct snapshot snapshot_at(struct snapshot_ia *ia)
{
	struct snapshot parts = { .ia = ia, .listeners = (void *)(ia + 1) };

	parts.eps = (void *)(parts.listeners + ia->listeners);
	parts.srqs = (void *)(parts.eps + ia->eps);
	parts.evds = (void *)(parts.srqs + ia->srqs);
	parts.endings = (void *)(parts.evds + ia->evds);
	return parts;
}

#endif
