/* SPDX-License-Identifier: BSD-2-Clause */
/* Creating and querying endpoints, and every state against every call. */
#include "test/conformance/cases/cases.h"

static DAT_EP_PARAM query(DAT_EP_HANDLE ep)
{
	DAT_EP_PARAM param;

	memset(&param, BLANK, sizeof(param));
	must(dat_ep_query(ep, DAT_EP_FIELD_ALL, &param));
	return param;
}

CASE(ep, query, SIDE, REQUIRED,
     "A query returns the EP's state and handles, and at least the resources asked for.")
{
	DAT_EP_PARAM param = query(s->ep);
	DAT_EP_ATTR asked = ep_attributes(s);

	expect_same(param.ia_handle, s->ia);
	expect_same(param.pz_handle, s->pz);
	expect_same(param.recv_evd_handle, s->recv_evd);
	expect_same(param.request_evd_handle, s->request_evd);
	expect_same(param.connect_evd_handle, s->conn_evd);
	expect_same(param.srq_handle, DAT_HANDLE_NULL);
	expect_eq(param.ep_state, DAT_EP_STATE_UNCONNECTED);
	expect_eq(param.ep_attr.service_type, DAT_SERVICE_TYPE_RC);
	expect_ge(param.ep_attr.max_recv_dtos, asked.max_recv_dtos);
	expect_ge(param.ep_attr.max_request_dtos, asked.max_request_dtos);
	expect_ge(param.ep_attr.max_recv_iov, asked.max_recv_iov);
	expect_ge(param.ep_attr.max_request_iov, asked.max_request_iov);
	expect_ge(param.ep_attr.max_rdma_read_in, asked.max_rdma_read_in);
	expect_ge(param.ep_attr.max_rdma_read_out, asked.max_rdma_read_out);
}

CASE(ep, query_connected, PAIR, REQUIRED,
     "A connected EP reports the addresses at both ends, and the qualifier it connected to.")
{
	side_listen(s);

	struct contact own = s->contact, other = pair_swap_contacts(s);

	pair_connect(s);

	DAT_EP_PARAM param = query(s->ep);

	expect_eq(param.ep_state, DAT_EP_STATE_CONNECTED);
	expect_address(param.local_ia_address_ptr, &own);
	expect_address(param.remote_ia_address_ptr, &other);
	if (s->active)
		expect_eq(param.remote_port_qual, other.qualifier);
}

CASE(ep, query_foreign_mask, SIDE, RELIED_ON, "A query accepts the mask of another kind of object.")
{
	DAT_EP_PARAM param = { 0 };

	must(dat_ep_query(s->ep, DAT_IA_FIELD_ALL, &param));
	expect_same(param.pz_handle, s->pz);
}

CASE(ep, status_null_outputs, SIDE, RELIED_ON, "Any output of dat_ep_get_status may be null.")
{
	DAT_EP_STATE state = DAT_EP_STATE_CONNECTED;
	DAT_BOOLEAN idle = DAT_FALSE;

	must(dat_ep_get_status(s->ep, &state, NULL, NULL));
	expect_eq(state, DAT_EP_STATE_UNCONNECTED);
	must(dat_ep_get_status(s->ep, NULL, NULL, &idle));
	expect_eq(idle, DAT_TRUE);
}

static void expect_idle(const struct side *s, bool receives, bool requests_too)
{
	DAT_BOOLEAN recv_idle, request_idle;
	DAT_EP_STATE state;

	must(dat_ep_get_status(s->ep, &state, &recv_idle, &request_idle));
	expect_eq(recv_idle, receives);
	expect_eq(request_idle, requests_too);
}

CASE(ep, idle_flags, CONNECTED, REQUIRED,
     "The idle flags are true just when nothing is outstanding.")
{
	expect_idle(s, true, true);
	pair_ping(s);
	expect_idle(s, true, true);
	post(s, RECV, .length = 8);
	expect_idle(s, false, true);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_flushed(s, RECV, 0);
	expect_idle(s, true, true);
}

CASE(ep, default_attributes, PAIR, REQUIRED,
     "An EP made without attributes works, and the defaults it reports are accepted back.")
{
	side_replace_ep(s, NULL);

	DAT_EP_ATTR defaults = query(s->ep).ep_attr;

	if (s->active)
		side_replace_ep(s, &defaults);
	pair_connect(s);
	pair_ping(s);
}

static void transfer_each_way(struct side *s, const DAT_EP_ATTR *attr)
{
	side_replace_ep(s, attr);
	pair_connect(s);
	for (enum op op = SEND; op <= READ; op++)
		pair_transfer(s, op, .length = 5000);
}

CASE(ep, zero_means_default, PAIR, RELIED_ON,
     "Zero for a size or for an RDMA segment count means the default.")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_message_size = attr.max_rdma_size = 0;
	attr.max_rdma_read_iov = attr.max_rdma_write_iov = 0;
	transfer_each_way(s, &attr);
}

CASE(ep, more_than_declared, PAIR, RELIED_ON,
     "Transfers may be longer than the EP's attributes declared.")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_message_size = attr.max_rdma_size = 64;
	transfer_each_way(s, &attr);
}

#define LIMIT(field, maximum)                                                             \
	{                                                                                 \
		ROW(#field), offsetof(DAT_EP_ATTR, field), offsetof(DAT_IA_ATTR, maximum) \
	}

static const struct {
	struct row row;
	size_t field, maximum;
} limits[] = {
	LIMIT(max_recv_dtos, max_dto_per_ep),
	LIMIT(max_request_dtos, max_dto_per_ep),
	LIMIT(max_recv_iov, max_iov_segments_per_dto),
	LIMIT(max_request_iov, max_iov_segments_per_dto),
	LIMIT(max_rdma_read_in, max_rdma_read_per_ep_in),
	LIMIT(max_rdma_read_out, max_rdma_read_per_ep_out),
};

TABLE(ep, limit, limits, SIDE, RELIED_ON,
      "The IA's maximum is granted; more, or less than zero, gives INVALID_PARAMETER.")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_COUNT *field = (void *)((char *)&attr + row->field);
	const DAT_COUNT *maximum = (void *)((char *)&s->ia_attr + row->maximum);
	DAT_EP_HANDLE ep;

	*field = *maximum;
	must(ep_create(s, &attr, &ep));
	*field = -1;
	expect_status(ep_create(s, &attr, &ep), DAT_INVALID_PARAMETER);
	if (*maximum < INT32_MAX) {
		*field = *maximum + 1;
		expect_status(ep_create(s, &attr, &ep), DAT_INVALID_PARAMETER);
	}
}

CASE(ep, unknown_service_type, SIDE, REQUIRED, "An EP of an unknown service type is refused.")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_EP_HANDLE ep;

	attr.service_type = (DAT_SERVICE_TYPE)99;
	expect_status(ep_create(s, &attr, &ep), DAT_INVALID_PARAMETER, DAT_MODEL_NOT_SUPPORTED);
}

CASE(ep, reset_keeps_receives, PAIR, REQUIRED, "Resetting an unconnected EP keeps its receives.")
{
	post(s, RECV, .length = 8, .cookie = 5);
	must(dat_ep_reset(s->ep));
	pair_connect(s);
	post(s, SEND, .offset = 8, .length = 8);
	expect_done(s, RECV, 5, 8);
}

CASE(ep, reuse, CONNECTED, REQUIRED, "After a reset, an EP connects again in either role.")
{
	for (int round = 0; round < 4; round++) {
		pair_disconnect(s, round < 2 ? DAT_CLOSE_GRACEFUL_FLAG : DAT_CLOSE_ABRUPT_FLAG);
		must(dat_ep_reset(s->ep));
		if (round % 2) {
			s->active = !s->active;
			s->psp = DAT_HANDLE_NULL;
		}
		pair_connect(s);
		pair_ping(s);
		pair_transfer(s, READ, .length = 100);
	}
}

/* Each of these is run by both roles, and leaves the active role's EP in some state. */

static void stay_unconnected(struct side *s)
{
	pair_listen(s);
}

static void leave_pending(struct side *s)
{
	pair_request(s);
	peer_sync(s);
}

static void connect_with_receive(struct side *s)
{
	if (!s->active)
		post(s, RECV, .length = 8);
	pair_connect(s);
}

static void connect_and_disconnect(struct side *s)
{
	pair_connect(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
}

enum state {
	UNCONNECTED,
	PENDING,
	CONNECTED,
	DISCONNECTED,
	STATES
};

static const struct {
	struct row row;
	enum state index;
	DAT_EP_STATE state;
	void (*enter)(struct side *s);
} states[] = {
	{ ROW("unconnected"), UNCONNECTED, DAT_EP_STATE_UNCONNECTED, stay_unconnected },
	{ ROW("connecting"), PENDING, DAT_EP_STATE_ACTIVE_CONNECTION_PENDING, leave_pending },
	{ ROW("connected"), CONNECTED, DAT_EP_STATE_CONNECTED, connect_with_receive },
	{ ROW("disconnected"), DISCONNECTED, DAT_EP_STATE_DISCONNECTED, connect_and_disconnect },
};

enum call {
	CALL_CONNECT,
	CALL_ACCEPT,
	CALL_DISCONNECT,
	CALL_RESET,
	CALL_FREE,
	CALL_POST
};

enum effect {
	REFUSED, /* INVALID_STATE, and nothing changes */
	KEPT,	 /* success, with no event and no change of state */
	STARTS,	 /* a connection is being set up */
	ENDS,	 /* DISCONNECTED */
	RESETS,
	FREES,
	COMPLETES,
	FLUSHES,
};

#define DISCONNECT_RULE \
	"Disconnect is refused on an unconnected EP, ends a connection or an attempt, and then does nothing."
#define REQUEST_RULE \
	"A request is refused until the EP is connected, and flushed once it is disconnected."

static const struct state_call {
	struct row row;
	enum call call;
	enum effect effects[STATES];
	enum op op;
	DAT_CLOSE_FLAGS how;
} calls[] = {
	{ ROW("connect", "Only an unconnected EP can connect."),
	  CALL_CONNECT,
	  { STARTS, REFUSED, REFUSED, REFUSED } },
	{ ROW("accept",
	      "Only an unconnected EP can accept, and a refused accept spares the request."),
	  CALL_ACCEPT,
	  { STARTS, REFUSED, REFUSED, REFUSED } },
	{ ROW("disconnect_graceful", DISCONNECT_RULE),
	  CALL_DISCONNECT,
	  { REFUSED, ENDS, ENDS, KEPT },
	  .how = DAT_CLOSE_GRACEFUL_FLAG },
	{ ROW("disconnect_abrupt", DISCONNECT_RULE),
	  CALL_DISCONNECT,
	  { REFUSED, ENDS, ENDS, KEPT },
	  .how = DAT_CLOSE_ABRUPT_FLAG },
	{ ROW("reset", "Reset makes a disconnected EP unconnected, and is refused on a live one."),
	  CALL_RESET,
	  { KEPT, REFUSED, REFUSED, RESETS } },
	{ ROW("free", "An EP can be freed in each of these states."),
	  CALL_FREE,
	  { FREES, FREES, FREES, FREES } },
	{ ROW("recv", "A receive is accepted in any state, and flushed on a disconnected EP."),
	  CALL_POST,
	  { KEPT, KEPT, KEPT, FLUSHES },
	  RECV },
	{ ROW("send", REQUEST_RULE), CALL_POST, { REFUSED, REFUSED, COMPLETES, FLUSHES }, SEND },
	{ ROW("write", REQUEST_RULE), CALL_POST, { REFUSED, REFUSED, COMPLETES, FLUSHES }, WRITE },
	{ ROW("read", REQUEST_RULE), CALL_POST, { REFUSED, REFUSED, COMPLETES, FLUSHES }, READ },
	{ ROW("write_immed", REQUEST_RULE, IMMEDIATE_DATA),
	  CALL_POST,
	  { REFUSED, REFUSED, COMPLETES, FLUSHES },
	  WRITE_IMMED },
};

static DAT_RETURN accept_own_request(struct side *s)
{
	struct side requester = *s;

	/* Its events are of no interest. */
	requester.conn_evd = evd_new(s, 8, DAT_EVD_CONNECTION_FLAG);
	side_listen(s);
	start_connect(s, ep_new(&requester));

	DAT_CR_HANDLE cr = next_request(s);
	DAT_RETURN status = dat_cr_accept(cr, s->ep, 0, NULL);

	if (status != DAT_SUCCESS)
		must(dat_cr_reject(cr, 0, NULL));
	else
		expect_established(s);
	return status;
}

static DAT_RETURN make_call(struct side *s, const struct state_call *call)
{
	switch (call->call) {
	case CALL_CONNECT:
		return side_connect(s, s->ep, DAT_TIMEOUT_INFINITE, 0, NULL);
	case CALL_ACCEPT:
		return accept_own_request(s);
	case CALL_DISCONNECT:
		return dat_ep_disconnect(s->ep, call->how);
	case CALL_RESET:
		return dat_ep_reset(s->ep);
	case CALL_FREE:
		return dat_ep_free(s->ep);
	default:
		return try_post(s, call->op, .length = 8, .cookie = 9);
	}
}

MATRIX(ep, state, states, calls, PAIR, REQUIRED, NULL)
{
	enum effect effect = column->effects[row->index];
	uint32_t after = row->state;

	row->enter(s);
	if (!s->active)
		return;
	expect_state(s->ep, row->state);
	/* The specification lists both for an accept with an EP in the wrong state. */
	if (effect == REFUSED)
		expect_status(make_call(s, column), DAT_INVALID_STATE,
			      column->call == CALL_ACCEPT ? DAT_INVALID_PARAMETER
							  : DAT_INVALID_STATE);
	else
		must(make_call(s, column));

	switch (effect) {
	case STARTS:
		after = column->call == CALL_ACCEPT ? DAT_EP_STATE_CONNECTED
						    : DAT_EP_STATE_ACTIVE_CONNECTION_PENDING;
		break;
	case ENDS:
		expect_disconnected(s);
		after = DAT_EP_STATE_DISCONNECTED;
		break;
	case RESETS:
		after = DAT_EP_STATE_UNCONNECTED;
		break;
	case FREES:
		must(dat_evd_free(s->conn_evd));
		return;
	case COMPLETES:
		expect_done(s, column->op, 9, 8);
		break;
	case FLUSHES:
		expect_flushed(s, column->op, 9);
		break;
	default:
		break;
	}
	expect_quiet(s->conn_evd);
	expect_empty(s->recv_evd);
	expect_empty(s->request_evd);
	expect_state(s->ep, after);
}
