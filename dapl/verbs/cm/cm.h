/* SPDX-License-Identifier: BSD-2-Clause */
/* The interface of a connection manager. All under the IA's lock. */
#ifndef DAPL_VERBS_CM_CM_H
#define DAPL_VERBS_CM_CM_H

#include "dapl/verbs/verbs.h"

/* A connection, a lookup, or an attempt at either. A manager starts its own struct with this. */
struct connection {
	struct verbs_ia *via;
	struct verbs_ep *vep;  /* NULL until it is accepted, and once it is closed */
	struct lookup *lookup; /* if the EP is for datagrams */
	uint64_t messages_before_accept;
};

struct cm_ops {
	/* Sets the IA's address and what depends on the wire. close follows even a failed open. */
	DAT_RETURN (*open)(struct verbs_ia *via);
	/* Whether peers have yet to answer. With a dead device, abandon stops waiting for them. */
	bool (*lingers)(const struct verbs_ia *via);
	void (*abandon)(struct verbs_ia *via); /* optional */
	void (*close)(struct verbs_ia *via);
	void (*forking)(struct verbs_ia *via); /* optional */
	/* Optional: tells the peers that the process exits, where the kernel will not. */
	void (*exiting)(struct verbs_ia *via);

	DAT_RETURN (*listen)(struct verbs_sp *vsp);
	void (*stop_listening)(struct verbs_sp *vsp);

	/* Returns NULL with errno set. */
	struct connection *(*create)(struct verbs_ia *via);
	/*
	 * These two are for a connection that has its EP, and the EP its QP. The outcome follows
	 * through connection_report(), perhaps before they return. The first may add a port to the
	 * address.
	 */
	void (*connect)(struct connection *connection, union address *remote,
			DAT_CONN_QUAL qualifier, struct private_data data);
	void (*accept)(struct connection *connection, struct private_data data);
	/* As transport.reject(). */
	void (*reject)(struct connection *connection, const struct private_data *data);
	/* Optional: data has overtaken the last message of the handshake. */
	void (*confirm)(struct connection *connection);
	/*
	 * Ends a connection that has just lost its EP, and frees it when the peer has had its due.
	 * Given that EP, whose queues are then locked, it also stops and detaches the QP.
	 */
	void (*disconnect)(struct connection *connection, struct verbs_ep *vep);
};

extern const struct cm_ops rdmacm_ops, scm_ops, ucm_ops;

/* Any of these may close the connection. */
void connection_report(const struct connection *connection, enum ep_input input,
		       const char *reason);
void connection_report_with_data(const struct connection *connection, enum ep_input input,
				 struct private_data data);
/* For an errno met while connecting; 0 reports nothing. */
void connection_report_errno(const struct connection *connection, int error);
void connection_report_disconnect(const struct connection *connection);

#endif
