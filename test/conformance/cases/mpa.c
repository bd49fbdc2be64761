/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A relay rewrites the request or the reply that starts an iWARP connection, so that a software
 * provider takes its own kind for an adapter with other habits.
 */
#include "test/conformance/cases/cases.h"

#define REVISION(number) ((uint32_t)(number) << 16)
#define SIZE_MASK 0xffffU

#define PEER_TO_PEER 0x80000000U
#define READY_BY_WRITE 0x8000U
#define READY_BY_READ 0x4000U
#define DEPTH_MASK 0x3fffU
#define DEPTH_OF_EXTENSIONS 0x3da7U
#define IRD(depth) ((uint32_t)(depth) << 16)

enum {
	TARGET = 64 /* the offset of what reads and writes aim at, in the buffer of both ends */
};

/* The rewrites suit the request that the manual of Dapple describes. */
static struct side start_rewriting(struct side *s, enum direction direction, struct rewrite rewrite)
{
	need_software(s, "the provider is not iWARP in software");
	relay_rewrite(direction, rewrite);
	return side_beside(s);
}

/* Gives the number of reads that the EP may have under way. */
static DAT_COUNT check_reads_fit(const struct side *s, enum direction from_peer)
{
	const DAT_COUNT taken = (DAT_COUNT)(relay_word(from_peer, MPA_DEPTHS) >> 16 & DEPTH_MASK);
	DAT_EP_PARAM param;

	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_eq(param.ep_attr.max_rdma_read_out,
		  at_most(ep_attributes(s).max_rdma_read_out, taken));
	return param.ep_attr.max_rdma_read_out;
}

static void use_connection(const struct side *s, const struct side *peer, enum direction from_peer)
{
	const enum op last = check_reads_fit(s, from_peer) ? READ : WRITE;

	for (enum op op = SEND; op <= last; op++)
		relay_transfer(s, peer, op, 20001);
	if (last != READ)
		expect_status(try_post(s, READ, .length = 8), DAT_INSUFFICIENT_RESOURCES);
}

static const struct {
	struct row row;
	struct rewrite rewrite;
} habits[] = {
	{ ROW("crc"), { MPA_OPTIONS, .sets = MPA_CRC } },
	{ ROW("no_crc"), { MPA_OPTIONS, .clears = MPA_CRC } },
	{ ROW("ready_by_write"), { MPA_DEPTHS, .clears = READY_BY_READ } },
	{ ROW("ready_by_read"), { MPA_DEPTHS, .clears = READY_BY_WRITE } },
	{ ROW("never_ready"), { MPA_DEPTHS, .clears = PEER_TO_PEER } },
	{ ROW("few_reads"), { MPA_DEPTHS, IRD(DEPTH_MASK) | DEPTH_MASK, IRD(2) | 1 } },
	{ ROW("one_read_and_ready_by_it"),
	  { MPA_DEPTHS, IRD(DEPTH_MASK) | DEPTH_MASK | READY_BY_WRITE, IRD(1) | 1 } },
	{ ROW("no_reads"), { MPA_DEPTHS, .clears = IRD(DEPTH_MASK) | DEPTH_MASK } },
	{ ROW("any_reads"), { MPA_DEPTHS, .sets = IRD(DEPTH_MASK) } },
};

TABLE(mpa, agrees, habits, SIDE, ADVISED,
      "Whatever an iWARP request asks for, the peer's IRD bounds each EP's reads, both ends move the right bytes, and they part with DISCONNECTED.",
      .needs = IP_ADDRESSES)
{
	struct side passive = start_rewriting(s, TO_PASSIVE, row->rewrite);

	relay_connect(s, &passive, WHOLE_PIECE, 0);
	use_connection(&passive, s, TO_PASSIVE);
	use_connection(s, &passive, TO_ACTIVE);
	must(dat_ep_disconnect(passive.ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_disconnected(&passive);
	expect_disconnected(s);
}

/* With this request, each end takes the other for an adapter. The requester has that IRD. */
static struct rewrite as_adapter(uint32_t ird)
{
	return (struct rewrite){ MPA_DEPTHS, IRD(DEPTH_MASK), IRD(ird) };
}

static struct side connect_as_adapters(struct side *s, uint32_t ird)
{
	struct side passive = start_rewriting(s, TO_PASSIVE, as_adapter(ird));

	relay_connect(s, &passive, WHOLE_PIECE, 0);
	s->remote = passive.remote = (DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes + TARGET,
							TARGET, s->buffer->rmr_context };
	return passive;
}

CASE(mpa, keeps_to_ird, SIDE, ADVISED,
     "A read beyond the peer's IRD waits for an earlier one, and so does what is posted after it.",
     .needs = IP_ADDRESSES)
{
	const struct side passive = connect_as_adapters(s, 1);

	post(s, RECV, .no_iov = true);
	relay_plan(RELAY_STALLS, 1);
	post_many(&passive, READ, 2, 8);
	post(&passive, SEND, .no_iov = true);
	expect_quiet(s->recv_evd);
	relay_go_on();
	expect_many_done(&passive, READ, 2, 8);
	expect_done(s, RECV, 0, 0);
}

CASE(mpa, drains_within_ird, SIDE, ADVISED,
     "A graceful disconnect from an adapter finishes the reads that wait for its IRD, and gives DISCONNECTED.",
     .needs = IP_ADDRESSES)
{
	const uint32_t ird = 2;
	const size_t count = ird + 1, response_frame = 28;
	const struct side passive = connect_as_adapters(s, ird);

	pattern_fill(s->buffer->bytes + TARGET, count * 8, 1);
	relay_plan(RELAY_STALLS, 1);
	post_many(&passive, READ, count, 8);
	must(dat_ep_disconnect(passive.ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_quiet(passive.conn_evd);
	/* The last read leaves before anything that follows the first responses has come. */
	relay_plan(RELAY_STALLS, ird * response_frame);
	for (size_t i = 0; i < count; i++) {
		if (i == ird)
			relay_go_on();
		expect_done(&passive, READ, i, 8);
	}
	expect_disconnected(&passive);
	expect_disconnected(s);
	expect_pattern(s->buffer->bytes, count * 8, 1);
}

static const struct {
	struct row row;
	size_t length;
} backlogs[] = { { ROW("small"), 8 }, { ROW("long"), LONG } };

TABLE(mpa, drops_backlog, backlogs, SIDE, ADVISED,
      "A read's response gets past an adapter's message that has no receive. If that message is then dropped, the adapter gets BROKEN.",
      .needs = IP_ADDRESSES | LATE_RECEIVE)
{
	side_grow_buffer(s, LONG + 8);

	const struct side passive = connect_as_adapters(s, 1);

	post(s, SEND, .offset = 8, .length = row->length);
	expect_quiet(passive.recv_evd);
	post(&passive, READ, .length = 8);
	expect_done(&passive, READ, 0, 8);
	must(dat_ep_disconnect(passive.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_disconnected(&passive);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

static const struct {
	struct row row;
	bool drains;
} stances[] = { { ROW("connected"), false }, { ROW("draining"), true } };

TABLE(mpa, reset_when_idle, stances, SIDE, ADVISED,
      "An adapter's reset gives BROKEN, except to a graceful disconnect with no request left: an adapter that has closed too answers that so.",
      .needs = IP_ADDRESSES)
{
	const struct side passive = connect_as_adapters(s, 1);

	relay_transfer(s, &passive, SEND, 8);
	relay_plan(RELAY_RESETS, 0);
	if (row->drains) {
		must(dat_ep_disconnect(passive.ep, DAT_CLOSE_GRACEFUL_FLAG));
		expect_disconnected(&passive);
	} else {
		post(s, SEND, .no_iov = true);
		expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	}
	expect_closed(s);
}

CASE(network, cut_under_drain, PAIR, ADVISED,
     "A graceful disconnect from an adapter that has fallen silent gives BROKEN, though no request is left.",
     .needs = IP_ADDRESSES)
{
	const uint32_t timeout = need_peer_timeout(s);

	pair_need_software(s, "the provider is not iWARP in software");
	relay_rewrite(TO_PASSIVE, as_adapter(1));
	pair_connect_through_relay(s);
	if (!s->active)
		relay_lose_packets(true);
	peer_sync(s);
	if (s->active) {
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
		usleep(timeout);
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	}
	peer_sync(s);
	/* The close of the IA may wait for an acknowledgement. */
	if (!s->active)
		relay_lose_packets(false);
}

static const struct request_kind extensions[] = { { WRITE_IMMED_ROW },
						  { ROW("atomic", .needs = ATOMICS), FETCH_ADD } };

TABLE(mpa, refuses_extension, extensions, SIDE, ADVISED,
      "Immediate data and atomics are not served to a peer that has not agreed to them, and the connection is BROKEN.",
      .needs = IP_ADDRESSES)
{
	/* Only the requester is told that they were agreed. */
	relay_rewrite(TO_ACTIVE,
		      (struct rewrite){ MPA_DEPTHS, IRD(DEPTH_MASK), IRD(DEPTH_OF_EXTENSIONS) });
	s->buffer = region_new(s, BUFFER_SIZE, s->pz,
			       row->op == FETCH_ADD ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);

	const struct side passive = connect_as_adapters(s, 1);

	post(&passive, RECV, .no_iov = true);
	post(s, row->op, .length = 8, .operand = 1);
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_end(&passive, RECV, 0, CONNECTION_ERRORS);
	expect_blank(s->buffer->bytes + TARGET, 8);
	expect_closed(s);
}

static const struct rewrite never_ready = { MPA_DEPTHS, .clears = PEER_TO_PEER };

CASE(mpa, server_speaks_first, SIDE, ADVISED,
     "If no ready-to-receive message was agreed, a server can send to a client that stays silent.",
     .needs = IP_ADDRESSES)
{
	struct side passive = start_rewriting(s, TO_PASSIVE, never_ready);

	relay_start(s, &passive, WHOLE_PIECE, 0);
	start_connect(s, s->ep);

	DAT_CR_HANDLE cr = next_request(s);

	relay_plan(RELAY_STALLS, 1);
	must(side_accept(&passive, cr, passive.ep, 0, NULL));
	expect_established(s);
	expect_established(&passive);
	relay_transfer(&passive, s, SEND, 100);
}

CASE(mpa, server_leaves_first, SIDE, ADVISED,
     "If no ready-to-receive message was agreed, a server can disconnect before it would have been free to send, and its IA goes on working.",
     .needs = IP_ADDRESSES)
{
	struct side passive = start_rewriting(s, TO_PASSIVE, never_ready);

	relay_connect(s, &passive, WHOLE_PIECE, 0);
	side_leave(&passive, EXIT_BY_DISCONNECT);
	expect_closed(s);
	/* The manual of Dapple has the server wait for 200 ms. */
	usleep(300 * MILLISECOND);
	expect_closed(&passive);
	passive.ep = ep_new(&passive);
	connect_to_self(&passive);
}

struct flaw {
	struct row row;
	struct rewrite rewrite;
	bool has_most_data;
};

static DAT_COUNT data_size(const struct side *s, const struct flaw *flaw)
{
	return flaw->has_most_data ? s->provider_attr.max_private_data_size : 8;
}

static struct side connect_with_flaw(struct side *s, enum direction direction,
				     const struct flaw *flaw)
{
	struct side passive = start_rewriting(s, direction, flaw->rewrite);

	post(s, RECV, .length = 8);
	relay_start(s, &passive, WHOLE_PIECE, 0);
	must(side_connect(s, s->ep, DAT_TIMEOUT_INFINITE, data_size(s, flaw), s->buffer->bytes));
	return passive;
}

static void expect_refusal(const struct side *s)
{
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_flushed(s, RECV, 0);
	expect_empty(s->cr_evd);
}

static void refuse_reply(struct side *s, const struct flaw *flaw)
{
	const struct side passive = connect_with_flaw(s, TO_ACTIVE, flaw);

	must(side_accept(&passive, next_request(s), passive.ep, data_size(s, flaw),
			 s->buffer->bytes));
	expect_refusal(s);
	/* A Terminate may pass for the sign that the requester is ready. */
	if (expect_event(passive.conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED,
			 DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR)
		    .event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
}

static const struct flaw flaws[] = {
	{ ROW("markers"), { MPA_OPTIONS, .sets = MPA_MARKERS }, false },
	{ ROW("revision_0"), { MPA_OPTIONS, .clears = REVISION(0xff) }, false },
	{ ROW("revision_3"), { MPA_OPTIONS, REVISION(0xff), REVISION(3) }, false },
	{ ROW("half_depths"), { MPA_OPTIONS, SIZE_MASK, 2 }, false },
	{ ROW("overlong"), { MPA_OPTIONS, SIZE_MASK, 513 }, false },
	/* The depths then count as private data. */
	{ ROW("too_much_data"), { MPA_OPTIONS, .clears = MPA_ENHANCED }, true },
};

TABLE(mpa, bad_request, flaws, SIDE, ADVISED,
      "An iWARP request that the provider cannot serve raises no event, and gives NON_PEER_REJECTED.",
      .needs = IP_ADDRESSES)
{
	connect_with_flaw(s, TO_PASSIVE, row);
	expect_refusal(s);
}

TABLE(mpa, bad_reply, flaws, SIDE, ADVISED,
      "An iWARP reply that the provider cannot follow gives NON_PEER_REJECTED, and ends the accept too.",
      .needs = IP_ADDRESSES)
{
	refuse_reply(s, row);
}

CASE(mpa, no_way_to_be_ready, SIDE, ADVISED,
     "An iWARP reply that wants a ready-to-receive message, but takes neither a write nor a read for it, gives NON_PEER_REJECTED.",
     .needs = IP_ADDRESSES)
{
	const struct rewrite no_ord = { MPA_DEPTHS,
					.clears = READY_BY_WRITE | READY_BY_READ | DEPTH_MASK };

	refuse_reply(s, &(struct flaw){ .rewrite = no_ord });
}
