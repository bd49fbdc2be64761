/* SPDX-License-Identifier: BSD-2-Clause */
/* What DAPL lets pass against the pages. Each case cites one requirement, and checks nothing else.
 */
#include "test/conformance/cases/cases.h"

/* Too long for any provider to send inline, which would bypass the local key. */
enum {
	SIZE = 8192
};

static const struct {
	struct row row;
	enum op op;
	DAT_SEG_LENGTH remote_length;
} mismatches[] = { { WRITE_ROW, SIZE - 1 }, { READ_ROW, SIZE + 1 } };

TABLE(transfer, no_room, mismatches, CONNECTED, REQUIRED,
      "A write or read whose sink is shorter than its source gives LENGTH_ERROR.",
      .cites = "@.length")
{
	s->remote.segment_length = row->remote_length;
	if (s->active)
		expect_status(try_post(s, row->op, .length = SIZE, .remote = &s->remote),
			      DAT_LENGTH_ERROR);
}

CASE(read, empty_remote, CONNECTED, REQUIRED, "A read of an empty remote buffer moves nothing.",
     .cites = "ep_post_rdma_read.empty_remote")
{
	if (!s->active)
		memset(s->buffer->bytes, 0, SIZE);
	s->remote.segment_length = 0;
	pair_run(s, READ, .length = SIZE, .remote = &s->remote);
	if (s->active)
		expect_blank(s->buffer->bytes, SIZE);
}

TABLE(protection, local_read, pushes, CONNECTED, REQUIRED,
      "A request from an LMR without the local read right fails.", .cites = "@.right")
{
	if (!s->active)
		post(s, RECV, .length = SIZE);
	peer_sync(s);
	s->buffer = region_new(s, SIZE, s->pz, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	if (s->active && expect_status(try_post(s, row->op, .length = SIZE), DAT_SUCCESS,
				       DAT_PRIVILEGES_VIOLATION))
		expect_end(s, row->op, 0, DAT_DTO_ERR_LOCAL_PROTECTION, CONNECTION_ERRORS);
}

CASE(lmr, no_remote_key, SIDE, REQUIRED, "An LMR with no remote right has a null remote key.",
     .cites = "lmr_create.no_remote_key")
{
	expect_eq(region_new(s, 64, s->pz,
			     DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG)
			  ->rmr_context,
		  0);
}

/* With any higher limit, a provider may keep within it by making the reads wait. */
CASE(read, beyond_target, PAIR, REQUIRED,
     "An EP whose max_rdma_read_in is 0 serves no read: the connection, the post or the read fails.",
     .cites = "ep_post_rdma_read.beyond_target")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_rdma_read_in = s->active ? attr.max_rdma_read_in : 0;
	side_replace_ep(s, &attr);

	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active && side_accept(s, cr, s->ep, 0, NULL) != DAT_SUCCESS)
		must(dat_cr_reject(cr, 0, NULL));
	pair_expose(s, s->buffer);
	if (!s->active)
		return;

	const DAT_EVENT answer = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED,
					      DAT_CONNECTION_EVENT_PEER_REJECTED,
					      DAT_CONNECTION_EVENT_NON_PEER_REJECTED);

	if (answer.event_number == DAT_CONNECTION_EVENT_ESTABLISHED &&
	    try_post(s, READ, .length = SIZE) == DAT_SUCCESS)
		expect_end(s, READ, 0, DAT_DTO_ERR_REMOTE_ACCESS, CONNECTION_ERRORS);
}
