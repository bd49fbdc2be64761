/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the wires that connect by IP address share: rdma_cm, scm, and iWARP in software. The
 * folding of qualifiers and the reject header are those of DAPL's cma provider.
 */
#ifndef DAPL_IP_IP_H
#define DAPL_IP_IP_H

#include "dapl/core/sp.h"
#include "dapl/os/listener.h"

extern const struct addressing ip_addressing;

/* A port for a qualifier that cannot have its own. */
uint16_t qualifier_fold(DAT_CONN_QUAL qualifier);
/* Qualifiers from lowest_port to 65535 are their own ports; the rest are folded. */
uint16_t qualifier_to_port(DAT_CONN_QUAL qualifier, uint16_t lowest_port);
/* Where a service point is to listen: with port 0 if any qualifier will do. */
union address sp_ip_address(const struct sp *sp, uint16_t lowest_port);
DAT_RETURN listen_failure(int error, const union address *local);

static inline struct listener listener_for(struct sp *sp,
					   void (*accept)(struct listener *listener, int fd))
{
	return (struct listener){ .poller = &sp->obj.ia->poller,
				  .timers = &sp->obj.ia->timers,
				  .owner = sp,
				  .accept = accept };
}

/* These bytes tell a consumer's reject from a refusal, on a wire that has no other way. */
enum {
	REJECT_HEADER_SIZE = 4,
	REJECTION_MAX = REJECT_HEADER_SIZE + PRIVATE_DATA_MAX
};

/* The bytes to send for the argument of transport.reject(): none for a refusal. */
struct private_data rejection_encode(uint8_t buffer[REJECTION_MAX],
				     const struct private_data *data);
/* Reports such bytes to the requester's EP. */
void ep_report_rejection(struct ep *ep, struct private_data data);

#endif
