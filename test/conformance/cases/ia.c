/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening, querying and closing an IA. */
#include "test/conformance/cases/cases.h"

CASE(ia, close_graceful, NONE, REQUIRED,
     "The async EVD that open made does not hinder a graceful close.",
     .cites = "ia_close.async_evd")
{
	side_open_ia(s);
	expect(s->async_evd != DAT_HANDLE_NULL);
	must(dat_ia_close(s->ia, DAT_CLOSE_GRACEFUL_FLAG));
	s->ia = DAT_HANDLE_NULL;
}

static const struct object_kind leftovers[] = {
	{ ROW("pz"), DAT_HANDLE_TYPE_PZ },
	{ ROW("evd"), DAT_HANDLE_TYPE_EVD },
	{ ROW("cno"), DAT_HANDLE_TYPE_CNO },
};

TABLE(ia, close_busy, leftovers, NONE, REQUIRED,
      "A graceful close gives INVALID_STATE until the consumer's last object is freed.",
      .cites = "ia_close.busy")
{
	side_open_ia(s);

	DAT_HANDLE object = object_new(s, row->type);

	expect_status(dat_ia_close(s->ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
	must(object_free(object, row->type));
	must(dat_ia_close(s->ia, DAT_CLOSE_GRACEFUL_FLAG));
	s->ia = DAT_HANDLE_NULL;
}

CASE(ia, close_after_unwanted_events, NONE, ADVISED,
     "What a provider makes for EPs that lack EVDs does not hinder a graceful close.")
{
	DAT_EP_HANDLE eps[2];

	side_open_ia(s);
	s->pz = pz_new(s);

	DAT_EVD_HANDLE evd = evd_new(s, 8, DAT_EVD_DTO_FLAG);

	must(dat_ep_create(s->ia, s->pz, NULL, NULL, NULL, NULL, &eps[0]));
	must(dat_ep_create(s->ia, s->pz, evd, NULL, NULL, NULL, &eps[1]));
	for (size_t i = 0; i < ARRAY_SIZE(eps); i++)
		must(dat_ep_free(eps[i]));
	must(dat_evd_free(evd));
	must(dat_pz_free(s->pz));
	must(dat_ia_close(s->ia, DAT_CLOSE_GRACEFUL_FLAG));
	s->ia = DAT_HANDLE_NULL;
}

CASE(ia, orderly_teardown, CONNECTED, REQUIRED,
     "After a connection every object can be freed, and the IA closed gracefully.",
     .cites = "ia_close.busy")
{
	DAT_EVD_HANDLE evds[] = { s->cr_evd, s->conn_evd, s->recv_evd, s->request_evd };

	pair_ping(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_free(s->ep));
	if (s->psp)
		must(dat_psp_free(s->psp));
	must(dat_lmr_free(s->buffer->lmr));
	for (size_t i = 0; i < ARRAY_SIZE(evds); i++)
		must(dat_evd_free(evds[i]));
	must(dat_pz_free(s->pz));
	must(dat_ia_close(s->ia, DAT_CLOSE_GRACEFUL_FLAG));
	s->ia = DAT_HANDLE_NULL;
}

CASE(ia, disorderly_teardown, CONNECTED, RELIED_ON,
     "Frees in the wrong order give INVALID_STATE, and leave the connection working.",
     .cites = "open-mpi")
{
	expect_status(dat_pz_free(s->pz), DAT_INVALID_STATE);
	expect_status(dat_evd_free(s->recv_evd), DAT_INVALID_STATE);
	expect_status(dat_evd_free(s->conn_evd), DAT_INVALID_STATE);
	expect_status(dat_ia_close(s->ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
	pair_ping(s);
}

TABLE(ia, close_destroys, object_kinds, SIDE, ADVISED,
      "An abrupt close destroys the IA's objects, and no other IA.")
{
	DAT_HANDLE handle = object_new(s, row->type);
	DAT_HANDLE_TYPE type;

	side_close(s);
	expect_status(dat_get_handle_type(handle, &type),
		      row->type == DAT_HANDLE_TYPE_IA ? DAT_SUCCESS : DAT_INVALID_HANDLE);
}

CASE(ia, close_ends_connections, CONNECTED, REQUIRED, "An abrupt close ends the IA's connections.",
     .cites = "ia_close.destroys")
{
	if (s->active)
		expect_closed(s);
	else
		side_close(s);
}

CASE(ia, close_refuses_requests, PAIR, REQUIRED,
     "An abrupt close refuses the IA's pending connection requests.", .cites = "ia_close.destroys")
{
	pair_request(s);
	if (s->active)
		expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	else
		side_close(s);
}

CASE(ia, close_wakes_evd_waiters, SIDE, REQUIRED, "An abrupt close wakes EVD waiters with ABORT.",
     .cites = "ia_close.evd_waiters evd_wait.abort")
{
	struct waiter waiters[] = { { .evd = s->recv_evd },
				    { .evd = s->conn_evd },
				    { .evd = s->async_evd } };

	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiter_start(&waiters[i]);
	side_close(s);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		expect_status(waiter_join(&waiters[i]), DAT_ABORT);
}

CASE(ia, close_wakes_cno_waiter, SIDE, REQUIRED,
     "An abrupt close wakes a CNO waiter with a null EVD.",
     .cites = "ia_close.cno_waiters cno_wait.ia_closed")
{
	struct waiter waiter = { .cno = cno_new(s) };

	waiter_start(&waiter);
	side_close(s);
	waiter_join(&waiter);
	expect_same(waiter.triggered, DAT_HANDLE_NULL);
}

CASE(ia, open_many, SIDE, REQUIRED,
     "One name opens many times, and closing one IA leaves the others working.",
     .cites = "ia_open.many")
{
	struct side second = { 0 }, third = { 0 };

	side_open(&second);
	side_open(&third);
	expect(second.ia != s->ia && third.ia != s->ia && second.ia != third.ia);
	side_close(&second);
	connect_to_self(&third);
	side_close(&third);
	connect_to_self(s);
}

CASE(ia, reopen, SIDE, REQUIRED, "An IA works when it is opened again after its last close.",
     .cites = "provider_init.registers")
{
	side_close(s);
	side_open(s);
	connect_to_self(s);
	expect_state(s->ep, DAT_EP_STATE_CONNECTED);
}

CASE(ia, query_async_evd, SIDE, REQUIRED,
     "A query returns the async EVD that open made, which is empty and as long as asked.",
     .cites = "ia_query.async_evd ia_open.async_evd")
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_EVD_PARAM param;

	must(dat_ia_query(s->ia, &async_evd, DAT_IA_FIELD_ALL, &s->ia_attr, DAT_PROVIDER_FIELD_ALL,
			  &s->provider_attr));
	expect_same(async_evd, s->async_evd);
	must(dat_evd_query(async_evd, DAT_EVD_FIELD_ALL, &param));
	expect(param.evd_flags & DAT_EVD_ASYNC_FLAG);
	expect_ge(param.evd_qlen, ASYNC_LENGTH);
	expect_empty(async_evd);
}

CASE(ia, query_limits, SIDE, REQUIRED,
     "A query names the adapter and reports limits that the objects in use fit.",
     .cites = "ia_query.limits")
{
	DAT_EVD_HANDLE async_evd;
	DAT_IA_ATTR attr;

	memset(&attr, BLANK, sizeof(attr));
	must(dat_ia_query(s->ia, &async_evd, DAT_IA_FIELD_ALL, &attr, 0, &s->provider_attr));
	expect(attr.adapter_name[0] && memchr(attr.adapter_name, 0, DAT_NAME_MAX_LENGTH));
	expect(memchr(attr.vendor_name, 0, DAT_NAME_MAX_LENGTH));
	expect_ge(attr.max_eps, 1);
	expect_ge(attr.max_pzs, 1);
	expect_ge(attr.max_lmrs, 1);
	expect_ge(attr.max_evds, 4);
	expect_ge(attr.max_evd_qlen, 1);
	expect_ge(attr.max_dto_per_ep, 1);
	expect_ge(attr.max_iov_segments_per_dto, 1);
	expect_ge(attr.max_iov_segments_per_rdma_read, 1);
	expect_ge(attr.max_iov_segments_per_rdma_write, 1);
	expect_ge(attr.max_rdma_read_per_ep_in, 1);
	expect_ge(attr.max_rdma_read_per_ep_out, 1);
	expect_ge(attr.max_lmr_block_size, BUFFER_SIZE);
	expect_ge(attr.max_message_size, 1);
	expect_ge(attr.max_rdma_size, 1);
	expect_ge(attr.num_transport_attr, 0);
	expect_ge(attr.num_vendor_attr, 0);
}

CASE(ia, query_provider, SIDE, REQUIRED,
     "A query describes the provider, and each named attribute has a name and a value.",
     .cites = "ia_query.provider ia_query.alignment")
{
	const DAT_PROVIDER_ATTR *attr = &s->provider_attr;

	expect(attr->provider_name[0] && memchr(attr->provider_name, 0, DAT_NAME_MAX_LENGTH));
	expect_eq(attr->dapl_version_major, 2);
	expect_ge(attr->max_private_data_size, 1);
	expect_eq(__builtin_popcount(attr->optimal_buffer_alignment), 1);
	expect_le(attr->optimal_buffer_alignment, DAT_OPTIMAL_ALIGNMENT);
	expect_le(attr->ep_creator, DAT_PSP_CREATES_EP_ALWAYS);
	for (DAT_COUNT i = 0; i < attr->num_provider_specific_attr; i++)
		expect(attr->provider_specific_attr[i].name &&
		       attr->provider_specific_attr[i].value);
}

CASE(ia, query_address_limits, SIDE, REQUIRED,
     "Memory that has been registered lies within the highest addresses that the IA reports.",
     .cites = "ia_query.limits")
{
	const uintptr_t last = (uintptr_t)s->buffer->bytes + s->buffer->size - 1;

	expect(s->ia_attr.max_lmr_virtual_address >= last);
	expect(s->ia_attr.max_rmr_target_address >= last);
}

CASE(ia, open_without_length, NONE, ADVISED,
     "An open that asks for an asynchronous EVD of no length gets a usable one.")
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;
	DAT_EVD_PARAM param;

	must(open_with_length(settings.ia_name, 0, &async_evd, &ia));
	must(dat_evd_query(async_evd, DAT_EVD_FIELD_ALL, &param));
	expect_ge(param.evd_qlen, 1);
	must(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
}

CASE(ia, query_null_outputs, SIDE, RELIED_ON, "Any output of a query may be null.",
     .cites = "any-program")
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_PROVIDER_ATTR attr = { 0 };

	must(dat_ia_query(s->ia, &async_evd, 0, NULL, 0, NULL));
	expect_same(async_evd, s->async_evd);
	must(dat_ia_query(s->ia, NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL, &attr));
	expect_eq(attr.max_private_data_size, s->provider_attr.max_private_data_size);
}

CASE(ia, address, SIDE, RELIED_ON, "The IA's address is an IP address of this host.",
     .needs = IP_ADDRESSES, .cites = "open-mpi")
{
	side_listen(s);

	struct contact own = s->contact;
	sa_family_t family = own.address.any.sa_family;

	expect(family == AF_INET || family == AF_INET6);
	expect(family == AF_INET6 || own.address.ipv4.sin_addr.s_addr != INADDR_ANY);

	int probe = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	own.address.ipv4.sin_port = 0;
	expect_eq(bind(probe, &own.address.any, sizeof(own.address)), 0);
	close(probe);
}

CASE(ia, named_attributes, SIDE, RELIED_ON,
     "A provider with the IB extensions names its MTU and its support for reads and atomics.",
     .needs = IB_EXTENSION, .cites = "dapl-tools")
{
	expect(provider_supports(&s->provider_attr, "DAT_IB_RDMA_READ"));
	expect(provider_attribute(&s->provider_attr, "DAT_IB_TRANSPORT_MTU") != NULL);
	expect(provider_attribute(&s->provider_attr, DAT_IB_ATTR_FETCH_AND_ADD) != NULL);
	expect(provider_attribute(&s->provider_attr, DAT_IB_ATTR_CMP_AND_SWAP) != NULL);
}

CASE(ia, query_only_open, SIDE, HEADERS,
     "A query-only open reports what a full open does, and closes again.", .needs = IB_EXTENSION)
{
	DAT_COUNT max_pzs = s->ia_attr.max_pzs,
		  max_private_data_size = s->provider_attr.max_private_data_size;
	DAT_IA_HANDLE ia;

	side_close(s);
	must(dat_ib_open_query(settings.ia_name, &ia, DAT_IA_FIELD_ALL, &s->ia_attr,
			       DAT_PROVIDER_FIELD_ALL, &s->provider_attr));
	expect_eq(s->ia_attr.max_pzs, max_pzs);
	expect_eq(s->provider_attr.max_private_data_size, max_private_data_size);
	must(dat_ib_close_query(ia));
	side_open(s);
}

CASE(ia, query_only_null_outputs, SIDE, HEADERS,
     "A query-only open with no place for its handle, or for what its mask asks, is refused.",
     .needs = IB_EXTENSION)
{
	DAT_IA_HANDLE ia;

	expect_status(
		dat_ib_open_query(settings.ia_name, NULL, DAT_IA_FIELD_ALL, &s->ia_attr, 0, NULL),
		DAT_INVALID_PARAMETER);
	expect_status(dat_ib_open_query(settings.ia_name, &ia, DAT_IA_FIELD_ALL, NULL, 0, NULL),
		      DAT_INVALID_PARAMETER);
}

CASE(ia, query_only_leaks_nothing, SIDE, ADVISED,
     "A query-only open that is refused for its arguments leaves no thread and no descriptor.",
     .needs = IB_EXTENSION)
{
	const int descriptors = count_entries(DESCRIPTORS, NULL),
		  tasks = count_entries(TASKS, NULL);
	DAT_IA_HANDLE ia;

	expect_status(dat_ib_open_query(settings.ia_name, &ia, DAT_IA_FIELD_ALL, NULL, 0, NULL),
		      DAT_INVALID_PARAMETER);
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= descriptors &&
			  count_entries(TASKS, NULL) <= tasks);
}

CASE(ia, query_only_unknown_name, SIDE, HEADERS,
     "A query-only open of an unknown name gives PROVIDER_NOT_FOUND.", .needs = IB_EXTENSION)
{
	DAT_IA_HANDLE ia;

	expect_status(dat_ib_open_query("datconform-no-such-ia", &ia, DAT_IA_FIELD_ALL, &s->ia_attr,
					DAT_PROVIDER_FIELD_ALL, &s->provider_attr),
		      DAT_PROVIDER_NOT_FOUND);
}
