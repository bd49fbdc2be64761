// SPDX-License-Identifier: BSD-2-Clause
/* ucm against a raw peer on a UD QP, and with addresses as programs pass them on. */
#include <sys/mman.h>

#include "test/faults/wires/raw.h"

enum {
	QKEY = 0x78654321,
	SLOTS = 32,
	RAW_PORT = 77,
	RAW_ID = 5,
};

/* A manager that speaks to one IA, about one qualifier. */
static struct {
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_mr *mr;
	struct contact peer;
	uint8_t slots[SLOTS + 1]
		     [ROUTING_HEADER + sizeof(struct message)]; /* the last is for sends */
} raw;

static struct ibv_sge slot(uint64_t index, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)raw.slots[index], (uint32_t)length, raw.mr->lkey };
}

static void raw_open(const struct side *s)
{
	struct ibv_context *context = raw_device(s);
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_qp_init_attr shape = { .send_cq = ibv_create_cq(context, 1, NULL, NULL, 0),
					  .recv_cq = ibv_create_cq(context, SLOTS, NULL, NULL, 0),
					  .cap = { 1, SLOTS, 1, 1, 0 },
					  .qp_type = IBV_QPT_UD,
					  .sq_sig_all = true };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY };
	struct ibv_ah_attr self = { .is_global = true, .port_num = 1, .grh.sgid_index = IPV4_GID };

	self.grh.hop_limit = 1;
	expect_eq(ibv_query_gid(context, 1, IPV4_GID, &self.grh.dgid), 0);
	raw.peer = s->contact;
	raw.qp = ibv_create_qp(pd, &shape);
	raw.ah = ibv_create_ah(pd, &self);
	raw.mr = ibv_reg_mr(pd, raw.slots, sizeof(raw.slots), IBV_ACCESS_LOCAL_WRITE);
	expect(raw.qp && raw.ah && raw.mr);
	expect(!ibv_modify_qp(raw.qp, &attr,
			      IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	expect(!ibv_modify_qp(raw.qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	expect(!ibv_modify_qp(raw.qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	for (uint64_t i = 0; i < SLOTS; i++) {
		struct ibv_sge whole = slot(i, sizeof(raw.slots[i]));
		struct ibv_recv_wr wr = { .wr_id = i, .sg_list = &whole, .num_sge = 1 }, *refused;

		expect(!ibv_post_recv(raw.qp, &wr, &refused));
	}
}

static uint32_t peer_manager(void)
{
	return ntohl(raw.peer.address.ipv6.sin6_flowinfo);
}

static struct message raw_message(const struct side *s, enum wire_op op, size_t data_size,
				  uint32_t peer_id)
{
	struct message message = message_new(s, op, data_size);

	set_field(&message, SOURCE_PORT, RAW_PORT);
	set_field(&message, SOURCE_MANAGER, raw.qp->qp_num);
	set_field(&message, SOURCE_ID, RAW_ID);
	set_field(&message, DESTINATION_PORT, (uint32_t)raw.peer.qualifier);
	set_field(&message, DESTINATION_MANAGER, peer_manager());
	set_field(&message, DESTINATION_ID, peer_id);
	return message;
}

static void raw_send(struct message message)
{
	struct ibv_sge whole = slot(SLOTS, message.length);
	struct ibv_send_wr *refused, wr = { .sg_list = &whole,
					    .num_sge = 1,
					    .opcode = IBV_WR_SEND,
					    .wr.ud = { raw.ah, peer_manager(), QKEY } };
	struct ibv_wc wc;

	memcpy(raw.slots[SLOTS], message.bytes, message.length);
	expect(!ibv_post_send(raw.qp, &wr, &refused));
	expect_eventually(ibv_poll_cq(raw.qp->send_cq, 1, &wc));
	expect_eq(wc.status, IBV_WC_SUCCESS);
}

/* Passes over those that a timer has sent again, unless it is they that are wanted. */
static struct message raw_expect(enum wire_op op)
{
	struct message message;
	struct ibv_wc wc = { 0 };

	do {
		expect_eventually(ibv_poll_cq(raw.qp->recv_cq, 1, &wc));
		message.length = wc.byte_len - ROUTING_HEADER;
		memcpy(message.bytes, raw.slots[wc.wr_id] + ROUTING_HEADER, message.length);
	} while (get_field(&message, OP) != op && get_field(&message, RESENDS));
	expect_eq(get_field(&message, OP), op);
	return message;
}

static struct message resent(struct message message)
{
	set_field(&message, RESENDS, 1);
	return message;
}

/* Connects the raw peer to s->ep, and gives the id that the side has for that. */
static uint32_t raw_connect(struct side *s)
{
	side_listen(s);
	raw_open(s);
	raw_send(raw_message(s, REQ, 0, 0));
	must(dat_cr_accept(next_request(s), s->ep, 0, NULL));

	const struct message reply = raw_expect(REP);
	const uint32_t id = get_field(&reply, SOURCE_ID);

	expect_eq(get_field(&reply, DESTINATION_ID), RAW_ID);
	expect_eq(get_field(&reply, SOURCE_PORT), s->contact.qualifier);
	raw_send(raw_message(s, RTU, 0, id));
	expect_established(s);
	return id;
}

static const struct damage bad_requests[] = {
	{ ROW("one_byte"), .length = 1 },
	{ ROW("short"), .length = HEADER - 1 },
	{ ROW("long_data"), { 16, 2 }, DATA_MAX + 1, HEADER + DATA_MAX + 1 },
	{ ROW("as_long_as_the_mtu"), { 16, 2 }, UINT16_MAX, 1024 },
	{ ROW("old_version"), { 0, 2 }, 5 },
	{ ROW("op_0"), { 2, 2 }, 0 },
	{ ROW("op_99"), { 2, 2 }, 99 },
	{ ROW("stray_reply"), { 2, 2 }, REP },
	{ ROW("stray_rtu"), { 2, 2 }, RTU },
	{ ROW("stray_dreq"), { 2, 2 }, DREQ },
	{ ROW("port_0"), { 6, 2 }, 0 },
	{ ROW("port_of_24_bits"), { 30, 1 }, 1 },
	{ ROW("other_sender"), { 8, 4 }, ABSENT_QP },
	{ ROW("other_receiver"), { 12, 4 }, ABSENT_QP },
	{ ROW("qp_0"), { 40, 4 }, 0 },
	{ ROW("qp_type"), { 63, 1 }, 9 },
	{ ROW("multicast_gid"), { GID_AT, 2 }, 0xff02 },
};

TABLE(ucm, bad_request, bad_requests, SIDE, RELIED_ON,
      "A bad datagram never reaches the consumer, and harms no connection.")
{
	struct side far = { 0 };

	open_far_end(s, &far);
	connect_ends(s, &far);
	raw_open(s);

	struct message request = raw_message(s, REQ, 8, 0);

	damage_apply(row, &request);
	raw_send(request);
	expect_unharmed(s, &far);
	side_close(&far);
}

static const struct damage other_connections[] = {
	{ ROW("destination_id"), { 24, 4 }, UINT32_MAX },
	{ ROW("source_id"), { 20, 4 }, UINT32_MAX },
	{ ROW("source_port"), { 4, 2 }, RAW_PORT + 1 },
	{ ROW("lid"), { 38, 2 }, UINT16_MAX },
};

TABLE(ucm, wrong, other_connections, SIDE, RELIED_ON,
      "A disconnect ends a connection only if all that names it is right, and is always answered.")
{
	const uint32_t id = raw_connect(s);
	const struct message disconnect = raw_message(s, DREQ, 0, id);
	struct message wrong = disconnect;

	damage_apply(row, &wrong);
	raw_send(wrong);
	raw_expect(DREP);
	expect_quiet(s->conn_evd);
	for (int copy = 0; copy < 2; copy++) {
		raw_send(disconnect);
		raw_expect(DREP);
	}
	expect_disconnected(s);
	expect_clean_end(s);
}

CASE(ucm, stale_size, SIDE, RELIED_ON,
     "A message without data counts, though DAPL leaves an earlier one's size in it.")
{
	const uint32_t id = raw_connect(s);
	struct message disconnect = raw_message(s, DREQ, 0, id);

	set_field(&disconnect, DATA_SIZE, 64);
	raw_send(disconnect);
	expect_disconnected(s);
}

CASE(ucm, repeated_request, SIDE, RELIED_ON,
     "A request is raised once however often it comes, and a reject that was lost is repeated.")
{
	side_listen(s);
	raw_open(s);

	const struct message request = raw_message(s, REQ, DATA_MAX, 0);

	raw_send(request);
	raw_send(resent(request));

	DAT_CR_HANDLE cr = next_request(s);

	expect_request_data(cr, DATA_MAX);
	expect_quiet(s->cr_evd);
	must(dat_cr_reject(cr, 3, "no"));
	raw_expect(REJ_USER);
	raw_send(resent(request));
	expect_bytes(raw_expect(REJ_USER).bytes + HEADER, "no", 3);
	expect_quiet(s->cr_evd);
}

/* Has s->ep connect to the raw peer, and gives a good reply to its request. */
static struct message be_called(struct side *s)
{
	s->contact = side_contact(s);
	raw_open(s);
	s->contact.address.ipv6.sin6_flowinfo = htonl(raw.qp->qp_num);
	s->contact.qualifier = RAW_PORT;
	start_connect(s, s->ep);

	const struct message request = raw_expect(REQ);

	expect_eq(get_field(&request, RESENDS), 0);
	expect_eq(get_field(&request, DESTINATION_ID), 0);
	raw.peer.qualifier = get_field(&request, SOURCE_PORT);
	return raw_message(s, REP, 5, get_field(&request, SOURCE_ID));
}

CASE(ucm, lost_messages, SIDE, RELIED_ON,
     "A request is sent again and says so; a repeated reply gets its confirmation again.")
{
	const struct message reply = be_called(s), again = raw_expect(REQ);

	expect_ge(get_field(&again, RESENDS), 1);
	for (int copy = 0; copy < 2; copy++) {
		raw_send(reply);
		raw_expect(RTU);
	}
	expect_eq(expect_established(s).private_data_size, 5);
	expect_quiet(s->conn_evd);
}

static const struct damage bad_replies[] = {
	{ ROW("op_99"), { 2, 2 }, 99 },
	{ ROW("long_data"), { 16, 2 }, DATA_MAX + 1, HEADER + DATA_MAX + 1 },
	{ ROW("qp_0"), { 40, 4 }, 0 },
	{ ROW("for_datagrams"), { 63, 1 }, IBV_QPT_UD },
	{ ROW("multicast_gid"), { GID_AT, 2 }, 0xff02 },
};

TABLE(ucm, bad_reply, bad_replies, SIDE, RELIED_ON, "A bad reply ends the attempt with one event.")
{
	struct message reply = be_called(s);

	damage_apply(row, &reply);
	raw_send(reply);
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED,
			  DAT_CONNECTION_EVENT_UNREACHABLE);
	expect_clean_end(s);
}

static void open_impatient(struct side *s)
{
	setenv("DAPL_UCM_REP_TIME", "100", true);
	setenv("DAPL_UCM_RTU_TIME", "100", true);
	setenv("DAPL_UCM_RETRY", "4", true);
	side_open(s);
}

CASE(ucm, unanswered, NONE, RELIED_ON,
     "A request is sent as often as DAPL_UCM_RETRY says, and then the peer is UNREACHABLE.")
{
	struct ibv_wc resends[SLOTS];

	open_impatient(s);
	be_called(s);
	expect_connection(s, DAT_CONNECTION_EVENT_UNREACHABLE);
	for (int i = 1; i < 4; i++)
		raw_expect(REQ);
	raw_expect(REJ_CM);
	expect_eq(ibv_poll_cq(raw.qp->recv_cq, SLOTS, resends), 0);
	expect_clean_end(s);
}

CASE(ucm, unconfirmed, NONE, RELIED_ON,
     "A reply that is never confirmed ends in ACCEPT_COMPLETION_ERROR.")
{
	open_impatient(s);
	side_listen(s);
	raw_open(s);
	raw_send(raw_message(s, REQ, 0, 0));
	must(dat_cr_accept(next_request(s), s->ep, 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	expect_clean_end(s);
}

CASE(ucm, slow_consumer, NONE, RELIED_ON,
     "Between two Dapple ends, a consumer may take longer to accept than the resends last.")
{
	struct side far = { 0 };

	open_impatient(s);
	open_far_end(s, &far);
	start_connect(s, s->ep);

	DAT_CR_HANDLE cr = next_request(&far);

	sleep(2);
	must(dat_cr_accept(cr, far.ep, 0, NULL));
	expect_established(s);
	expect_established(&far);
	side_close(&far);
}

/* A bit for each four bytes that a program passes on. */
static const struct {
	struct row row;
	unsigned words;
	size_t size;
} cuts[] = {
	{ ROW("to_16_bytes"), 0x0f, 16 },
	{ ROW("as_by_dtest"), 0x43, 28 },
	{ ROW("to_lid_and_qp"), 0x03, 28 },
};

TABLE(ucm, address_cut, cuts, SIDE, RELIED_ON,
      "An address connects with the parts that programs keep, and no byte beyond them is read.")
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	uint8_t *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *cut = pages + page - row->size;
	struct side far = { 0 };

	expect_eq(mprotect(pages + page, page, PROT_NONE), 0);
	open_far_end(s, &far);
	for (size_t at = 0; at < row->size; at++)
		if (row->words >> at / 4 & 1)
			cut[at] = ((const uint8_t *)&s->contact.address)[at];
	must(dat_ep_connect(s->ep, (void *)cut, s->contact.qualifier, patience(), 0, NULL,
			    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	must(dat_cr_accept(next_request(&far), far.ep, 0, NULL));
	expect_established(s);
	expect_established(&far);
	pass_message(s, &far, 100);
	side_close(&far);
}

CASE(ucm, ip_address, SIDE, RELIED_ON, "An IP address is refused, and the message names the cure.")
{
	s->contact = (struct contact){ .address.ipv4 = { AF_INET, .sin_addr.s_addr =
									  htonl(INADDR_LOOPBACK) },
				       .qualifier = 1 };
	begin_capture();
	expect_status(side_connect(s, s->ep, patience(), 0, NULL), DAT_INVALID_ADDRESS);
	expect_said("cm=rdmacm");
	expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
}
