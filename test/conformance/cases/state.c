/* SPDX-License-Identifier: BSD-2-Clause */
/* Every state of an EP against every call. */
#include "test/conformance/cases/cases.h"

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

/* The rest leave it to the active role alone, whose own EP makes the request. */
static DAT_EP_HANDLE requester_new(const struct side *s)
{
	struct side requester = *s;

	/* Its events are of no interest. */
	requester.conn_evd = evd_new(s, 8, DAT_EVD_CONNECTION_FLAG);
	return ep_new(&requester);
}

static void reserve(struct side *s)
{
	DAT_RSP_HANDLE rsp;

	must(dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd, &rsp));
}

static void reserve_and_request(struct side *s)
{
	reserve(s);
	start_connect(s, requester_new(s));
	next_request(s);
}

static void take_providers_ep(struct side *s)
{
	request_provider_ep(s, requester_new(s));
	must(ep_relink(s));
}

enum state {
	UNCONNECTED,
	PENDING,
	CONNECTED,
	DISCONNECTED,
	PROMISED, /* to a service point or a request */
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
	{ ROW("reserved"), PROMISED, DAT_EP_STATE_RESERVED, reserve },
	{ ROW("requested"), PROMISED, DAT_EP_STATE_PASSIVE_CONNECTION_PENDING,
	  reserve_and_request },
	{ ROW("tentative", .needs = PROVIDER_EPS), PROMISED,
	  DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING, take_providers_ep },
};

enum call {
	CALL_CONNECT,
	CALL_ACCEPT,
	CALL_DISCONNECT,
	CALL_RESET,
	CALL_FREE,
	CALL_MODIFY,
	CALL_RESERVE,
	CALL_SET_WATERMARK,
	CALL_POST
};

enum effect {
	REFUSED, /* INVALID_STATE, and nothing changes */
	KEPT,	 /* success, with no event and no change of state */
	STARTS,	 /* a connection is being set up */
	ENDS,	 /* DISCONNECTED */
	RESETS,
	RESERVES,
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
	{ ROW("connect", "Only an unconnected EP can connect.",
	      .cites = "ep_connect.state ep_get_status.state"),
	  CALL_CONNECT,
	  { STARTS, REFUSED, REFUSED, REFUSED, REFUSED } },
	{ ROW("accept",
	      "Only an unconnected EP can accept, and a refused accept spares the request.",
	      .cites = "cr_accept.unsuitable"),
	  CALL_ACCEPT,
	  { STARTS, REFUSED, REFUSED, REFUSED, REFUSED } },
	{ ROW("disconnect_graceful", DISCONNECT_RULE, .cites = "ep_disconnect.state"),
	  CALL_DISCONNECT,
	  { REFUSED, ENDS, ENDS, KEPT, REFUSED },
	  .how = DAT_CLOSE_GRACEFUL_FLAG },
	{ ROW("disconnect_abrupt", DISCONNECT_RULE, .cites = "ep_disconnect.state"),
	  CALL_DISCONNECT,
	  { REFUSED, ENDS, ENDS, KEPT, REFUSED },
	  .how = DAT_CLOSE_ABRUPT_FLAG },
	{ ROW("reset", "Reset makes a disconnected EP unconnected, and is refused on a live one.",
	      .cites = "ep_reset.state"),
	  CALL_RESET,
	  { KEPT, REFUSED, REFUSED, RESETS, REFUSED } },
	{ ROW("free", "An EP can be freed unless it is promised to a service point or a request.",
	      .cites = "ep_free.state"),
	  CALL_FREE,
	  { FREES, FREES, FREES, FREES, REFUSED } },
	{ ROW("modify", "An EP can be modified until it connects or accepts.",
	      .cites = "ep_modify.state"),
	  CALL_MODIFY,
	  { KEPT, REFUSED, REFUSED, REFUSED, KEPT } },
	{ ROW("reserve", "Only an unconnected EP can be reserved.", .cites = "rsp_create.state"),
	  CALL_RESERVE,
	  { RESERVES, REFUSED, REFUSED, REFUSED, REFUSED } },
	{ ROW("watermark", "Watermarks can be set in any state.", HIGH_WATERMARKS,
	      .cites = "ep_set_watermark.state"),
	  CALL_SET_WATERMARK,
	  { KEPT, KEPT, KEPT, KEPT, KEPT } },
	{ ROW("recv", "A receive is accepted in any state, and flushed on a disconnected EP.",
	      .cites = "ep_post_recv.state"),
	  CALL_POST,
	  { KEPT, KEPT, KEPT, FLUSHES, KEPT },
	  RECV },
	{ ROW("send", REQUEST_RULE, .cites = "ep_post_send.state"),
	  CALL_POST,
	  { REFUSED, REFUSED, COMPLETES, FLUSHES, REFUSED },
	  SEND },
	{ ROW("write", REQUEST_RULE, .cites = "ep_post_rdma_write.state"),
	  CALL_POST,
	  { REFUSED, REFUSED, COMPLETES, FLUSHES, REFUSED },
	  WRITE },
	{ ROW("read", REQUEST_RULE, .cites = "ep_post_rdma_read.state"),
	  CALL_POST,
	  { REFUSED, REFUSED, COMPLETES, FLUSHES, REFUSED },
	  READ },
	{ ROW("write_immed", REQUEST_RULE, IMMEDIATE_DATA),
	  CALL_POST,
	  { REFUSED, REFUSED, COMPLETES, FLUSHES, REFUSED },
	  WRITE_IMMED },
};

static DAT_RETURN accept_own_request(struct side *s)
{
	side_listen(s);
	start_connect(s, requester_new(s));

	DAT_CR_HANDLE cr = next_request(s);
	DAT_RETURN status = side_accept(s, cr, s->ep, 0, NULL);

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
	case CALL_MODIFY:
		return dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS,
				     &(DAT_EP_PARAM){ .ep_attr.max_request_dtos = 1 });
	case CALL_SET_WATERMARK:
		return dat_ep_set_watermark(s->ep, DEPTH, DEPTH);
	case CALL_RESERVE:
		return dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd,
				      &(DAT_RSP_HANDLE){ NULL });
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
	case RESERVES:
		after = DAT_EP_STATE_RESERVED;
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
