/* SPDX-License-Identifier: BSD-2-Clause */
/* What the rest of the provider sees of the TCP link. */
#ifndef DAPL_SOFT_TCP_TCP_H
#define DAPL_SOFT_TCP_TCP_H

#include "dapl/ip/ip.h"

struct soft_ia;

/* The links of an engine share these, so that an idle one costs next to nothing. */
struct tcp_buffers {
	struct batch *batch;
	uint8_t *input;
};

struct tcp_ia {
	struct list lingering;
};

bool tcp_buffers_init(struct tcp_buffers *buffers);
void tcp_buffers_fini(struct tcp_buffers *buffers);
void tcp_ia_init(struct tcp_ia *tcp);
void tcp_ia_fini(struct soft_ia *sia);
/* Returns 0 or an errno, and sets the port if that is 0. */
int tcp_listen(struct listener *listener, struct sp *sp, union address *local);
/* Called between the SYN and MPA's request. True if another carrier has taken the connect. */
typedef bool tcp_diversion(struct ep *ep);
DAT_RETURN tcp_connect(struct ep *ep, tcp_diversion *divert);
/* As may_go in struct link_ops, for all the links that have been closed. */
bool tcp_lingering_may_go(struct soft_ia *sia, int64_t deadline);

#endif
