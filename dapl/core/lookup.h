/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a connect or an accept means to an EP for unreliable datagrams: a handshake that finds the
 * peer's address handle. It ends with one event, whose context and private data it then holds
 * until the consumer frees it or the EP. All under the IA's lock.
 */
#ifndef DAPL_CORE_LOOKUP_H
#define DAPL_CORE_LOOKUP_H

#include "dapl/core/sp.h"

struct lookup {
	struct object obj;
	struct ep *ep;
	struct list on_ep;
	void *connection; /* the transport's, while it has one */
	bool passive, pending;
	union address remote;
	DAT_CONN_QUAL qualifier;
	struct attempt attempt;
	DAT_IB_ADDR_HANDLE handle; /* the transport sets ah and qpn before it reports success */
	/* The request's, until an answer to our own brings other data. */
	size_t private_data_size;
	_Alignas(8) uint8_t private_data[PRIVATE_DATA_MAX];
};

/* Of the EP's latest peer. */
DAT_RETURN lookup_start(struct ep *ep, DAT_TIMEOUT timeout, struct private_data data);
DAT_RETURN lookup_accept(struct ep *ep, const struct cr *cr, struct private_data data);
/* The first ends those that are pending, each with an error event. The second gives none. */
void lookups_abort(struct ep *ep);
void lookups_destroy(struct ep *ep);
DAT_RETURN lookup_free(DAT_EP_HANDLE ep_handle, DAT_CONTEXT context);
/* Under an EVD's lock alone: fills in what a lookup's event has no room for. */
void lookup_describe(const struct event *event, DAT_IB_EXTENSION_EVENT_DATA *out);

/* For transports, as ep_report() and ep_report_with_data() are. */
void lookup_report(struct lookup *lookup, enum ep_input outcome, const char *reason);
void lookup_report_with_data(struct lookup *lookup, enum ep_input outcome,
			     struct private_data data);

#endif
