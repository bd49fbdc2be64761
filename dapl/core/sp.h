/* SPDX-License-Identifier: BSD-2-Clause */
/* Service points of all three kinds, and the connection requests that arrive at them. */
#ifndef DAPL_CORE_SP_H
#define DAPL_CORE_SP_H

#include "dapl/core/ep.h"

/* Everything here is under the IA's lock. */
struct sp {
	struct object obj;
	DAT_HANDLE_TYPE type;
	DAT_CONN_QUAL qualifier;
	bool any; /* the transport chooses the qualifier */
	struct evd *evd;
	DAT_PSP_FLAGS flags;
	struct ep *ep; /* an RSP's, if the consumer gave one; no longer its own once spent */
	bool spent;
	DAT_COMM comm; /* a CSP's */
	union address csp_address;
};

/* Who asks to connect. */
struct requester {
	union address address;
	DAT_CONN_QUAL qualifier;
	bool datagrams;		      /* it only looks up an address */
	uint32_t reads_out, reads_in; /* its EP's limits; 0 if the wire does not carry one */
	pid_t pid;		      /* 0 if it is not known */
};

struct cr {
	struct object obj;
	void *connection; /* the transport's */
	DAT_CONN_QUAL qualifier;
	struct requester requester;
	struct ep *ep; /* reserved or provider-made, else NULL */
	size_t private_data_size;
	_Alignas(8) uint8_t private_data[PRIVATE_DATA_MAX];
};

void sp_destroy(struct sp *sp);
struct sp *sp_find(const struct ia *ia, DAT_CONN_QUAL qualifier);

/*
 * For transports: a peer asks to connect. On success the core will answer, once, with
 * transport.ep_accept() or transport.reject(). Otherwise the transport refuses the peer.
 */
DAT_RETURN cr_arrive(struct sp *sp, void *connection, const struct requester *requester,
		     struct private_data data);
/* Refuses a request that the consumer has not answered. */
void cr_abandon(struct cr *cr);

#endif
