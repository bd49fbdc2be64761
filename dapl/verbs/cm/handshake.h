/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a request and a reply mean for a QP. It is the same on scm and on ucm, which differ in how
 * they carry them. All under the IA's lock.
 */
#ifndef DAPL_VERBS_CM_HANDSHAKE_H
#define DAPL_VERBS_CM_HANDSHAKE_H

#include "dapl/verbs/cm/fabric.h"

enum phase {
	PHASE_OPENING, /* our request has not left, or the peer's has not reached the consumer */
	PHASE_REQUEST_SENT,
	PHASE_REPLY_TAKEN, /* and awaits its route */
	PHASE_REQUESTED,   /* the consumer has yet to answer */
	PHASE_REPLY_SENT,
	PHASE_ESTABLISHED,
	PHASE_CLOSING, /* our disconnect awaits its answer */
	PHASE_OVER,
};

struct handshake {
	struct connection connection;
	enum phase phase;
	struct cm_message ours, theirs;
	struct route_use route;
	struct timer timer;
	/* Sends the RTU. Returns 0 or an errno. */
	int (*send_rtu)(struct handshake *handshake);
};

static inline struct handshake *handshake_of(struct connection *connection)
{
	return container_of(connection, struct handshake, connection);
}

static inline struct timers *handshake_timers(const struct handshake *handshake)
{
	return &handshake->connection.via->ia.timers;
}

/* These fill in handshake->ours, but for what only one wire has. */
void handshake_prepare_request(struct handshake *handshake, struct private_data data);
void handshake_prepare_reject(struct handshake *handshake, const struct private_data *data);
/* Also readies the QP. If it cannot, it reports that, and returns false. */
bool handshake_prepare_reply(struct handshake *handshake, struct private_data data);

/* Finds the route to the sender of handshake->theirs, as route_find() does. */
void handshake_find_route(struct handshake *handshake,
			  void (*ready)(struct route_use *use, int error));
/* Hands the peer's request to the consumer. If this is false, the caller is to refuse it. */
bool handshake_raise_request(struct handshake *handshake, struct sp *sp,
			     const union address *address, DAT_CONN_QUAL qualifier);

/* The rest report to the EP, which may close the connection. */
/* For the answer to our request, whatever it is, in handshake->theirs. */
void handshake_take_answer(struct handshake *handshake);
void handshake_establish(struct handshake *handshake);
void handshake_end(struct handshake *handshake, enum ep_input input, const char *reason);
void handshake_fail_to_route(struct handshake *handshake, int error);

void handshake_release(struct handshake *handshake);

#endif
