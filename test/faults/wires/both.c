// SPDX-License-Identifier: BSD-2-Clause
/* What scm and ucm have in common: routes, DAPL's variables, and address handles. */
#include "test/faults/wires/raw.h"

static void open_and_connect(struct side *s)
{
	side_open(s);
	connect_to_self(s);
}

CASE(wire, gid, NONE, RELIED_ON,
     "On RoCE two Dapple ends use the GID that FAULTS_GID names: that of IPv4, or the option's.")
{
	open_and_connect(s);
	expect(last_path.ah_attr.is_global);
	expect_eq(last_path.ah_attr.grh.sgid_index, fault_count("FAULTS_GID", IPV4_GID));
}

CASE(wire, by_lid, NONE, RELIED_ON,
     "On InfiniBand a connection is routed by LID, and by GID too if DAPL_GLOBAL_ROUTING is set.")
{
	open_and_connect(s);
	expect(last_path.ah_attr.dlid && !last_path.ah_attr.is_global);
	side_close(s);
	setenv("DAPL_GLOBAL_ROUTING", "1", true);
	open_and_connect(s);
	expect(last_path.ah_attr.dlid && last_path.ah_attr.is_global);
}

CASE(wire, variables, NONE, RELIED_ON, "DAPL's variables reach the QP and the IA's attributes.")
{
	setenv("DAPL_IB_MTU", "512", true);
	setenv("DAPL_IB_SL", "3", true);
	setenv("DAPL_HOP_LIMIT", "9", true);
	setenv("DAPL_TCLASS", "40", true);
	setenv("DAPL_RNR_TIMER", "14", true);
	setenv("DAPL_ACK_TIMER", "19", true);
	setenv("DAPL_ACK_RETRY", "5", true);
	setenv("DAPL_WR_MAX", "100", true);
	open_and_connect(s);
	expect_eq(last_path.path_mtu, IBV_MTU_512);
	expect(!strcmp(provider_attribute(&s->provider_attr, "DAT_IB_TRANSPORT_MTU"), "512"));
	expect_eq(last_path.ah_attr.sl, 3);
	expect_eq(last_path.ah_attr.grh.hop_limit, 9);
	expect_eq(last_path.ah_attr.grh.traffic_class, 40);
	expect_eq(last_path.min_rnr_timer, 14);
	expect_eq(ack_timeout_ns, UINT64_C(4096) << 19);
	expect_eq(retry_count, 5);
	expect_eq(s->ia_attr.max_dto_per_ep, 100);
	expect_eq(s->provider_attr.max_private_data_size, DATA_MAX);
}

CASE(wire, call_back, SIDE, RELIED_ON, "The remote address of a request can be connected to.")
{
	struct side far = { 0 };
	DAT_CR_PARAM param;

	side_listen(s);

	const DAT_CONN_QUAL own = s->contact.qualifier;

	open_far_end(s, &far);
	start_connect(s, ep_new(s));
	must(dat_cr_query(next_request(&far), DAT_CR_FIELD_ALL, &param));
	must(dat_ep_connect(far.ep, param.remote_ia_address_ptr, own, patience(), 0, NULL,
			    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	must(dat_cr_accept(next_request(s), s->ep, 0, NULL));
	expect_established(&far);
	side_close(&far);
}

CASE(wire, stale_handle, PAIR, RELIED_ON,
     "A handle or a context that is freed or made up is refused, and nothing crashes.")
{
	side_use_datagrams(s);

	DAT_IB_EXTENSION_EVENT_DATA found = pair_look_up(s);
	DAT_IB_ADDR_HANDLE made_up = { .ah = (void *)s, .qpn = found.remote_ah.qpn };

	expect_status(send_datagram(s, made_up, 8, 0), DAT_INVALID_PARAMETER);
	expect_status(dat_ib_ud_ah_free(s->ep, &made_up), DAT_INVALID_PARAMETER);
	pair_datagram(s, s->active, found.remote_ah, 8);
	must(dat_ib_ud_ah_free(s->ep, &found.remote_ah));
	must(dat_ib_ud_cm_free(s->ep, found.context));
	expect_status(send_datagram(s, found.remote_ah, 8, 0), DAT_INVALID_PARAMETER);
	expect_status(dat_ib_ud_ah_free(s->ep, &found.remote_ah), DAT_INVALID_PARAMETER);
	expect_status(dat_ib_ud_cm_free(s->ep, found.context), DAT_INVALID_PARAMETER);
	pair_datagram(s, s->active, pair_look_up(s).remote_ah, 8);
}

CASE(wire, last_datagram, PAIR, RELIED_ON,
     "A datagram arrives although its handle and its EP are freed straight after the post.")
{
	side_use_datagrams(s);

	DAT_IB_ADDR_HANDLE peer = pair_look_up(s).remote_ah;

	post(s, RECV, .offset = KIB, .length = ROUTING_HEADER + SMALLEST_MTU,
	     .cookie = SMALLEST_MTU);
	peer_sync(s);
	if (s->active) {
		must(send_datagram(s, peer, SMALLEST_MTU, DAT_COMPLETION_SUPPRESS_FLAG));
		must(dat_ib_ud_ah_free(s->ep, &peer));
		must(dat_ep_free(s->ep));
	} else {
		expect_datagram(s, RECV, SMALLEST_MTU);
	}
}

CASE(wire, lookup_timeout, SIDE, RELIED_ON,
     "A lookup that the consumer never answers ends with the error event when its time is up.")
{
	side_use_datagrams(s);
	side_listen(s);
	must(side_connect(s, s->ep, 300 * MILLISECOND, 0, NULL));

	const DAT_EVENT event = expect_event(s->conn_evd, DAT_IB_UD_CONNECTION_ERROR_EVENT);

	expect_eq(extension_of(&event).type, DAT_IB_UD_CONNECT_ERROR);
	expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
}

CASE(wire, killed_beside_child, CONNECTED, RELIED_ON,
     "A peer's death is noticed although a child that it has forked lives on.")
{
	peer_sync(s);
	if (s->active) {
		expect_closed(s);
		shutdown(s->link, SHUT_RDWR);
	} else if (fork()) {
		role_kill_self();
	} else {
		recv(s->link, &(char){ 0 }, 1, 0);
		_exit(EXIT_SUCCESS);
	}
}

CASE(wire, short_srq_buffer, PAIR, RELIED_ON,
     "A datagram that is too long for its buffer fails that receive with LOCAL_LENGTH.")
{
	const DAT_EP_ATTR attr = datagram_attributes(s);
	DAT_LMR_TRIPLET room = segment(s->buffer, KIB, ROUTING_HEADER + 8);
	DAT_SRQ_HANDLE srq = srq_new(s, DEPTH);

	must(dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd, s->conn_evd, srq,
				    &attr, &s->ep));
	must(dat_srq_post_recv(srq, 1, &room, (DAT_DTO_COOKIE){ 0 }));

	const DAT_IB_ADDR_HANDLE peer = pair_look_up(s).remote_ah;

	peer_sync(s);
	if (s->active) {
		must(send_datagram(s, peer, 9, 0));
		expect_datagram(s, SEND, 9);
		return;
	}
	expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_LENGTH);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_blank(s->buffer->bytes + KIB + ROUTING_HEADER + 8, 1);
}
