/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls that meet an IA's limit on objects, or the end of what the process may have. */
#include "test/conformance/cases/cases.h"

#define LONGEST_FILL ((uint64_t)10 * SECOND)

CASE(ia, pz_limit, SIDE, ADVISED,
     "Software makes as many PZs as its IA reports, and then gives INSUFFICIENT_RESOURCES until one is freed.")
{
	const DAT_COUNT limit = s->ia_attr.max_pzs;
	const uint64_t end = now() + LONGEST_FILL;
	DAT_PZ_HANDLE last = DAT_HANDLE_NULL;

	need_software(s, "other programs share a device's limits");
	if (SANITIZED)
		role_skip("a sanitizer needs too much memory for %d PZs", limit);
	/* The side has one. */
	for (DAT_COUNT count = 1; count < limit; count++) {
		const DAT_RETURN status = dat_pz_create(s->ia, &last);

		if (DAT_GET_SUBTYPE(status) == DAT_RESOURCE_MEMORY ||
		    (count % 1024 == 0 && now() > end))
			role_skip("this host is too small or too slow for %d PZs", limit);
		if (status != DAT_SUCCESS)
			expect_eq(count, limit);
	}
	expect_status(dat_pz_create(s->ia, &(DAT_PZ_HANDLE){ NULL }), DAT_INSUFFICIENT_RESOURCES);
	must(dat_pz_free(last));
	must(dat_pz_create(s->ia, &last));
}

static DAT_RETURN try_create(const struct side *s, DAT_HANDLE_TYPE type, DAT_HANDLE *out)
{
	if (type == DAT_HANDLE_TYPE_EP)
		return ep_create(s, NULL, out);
	return dat_srq_create(s->ia, s->pz, &(DAT_SRQ_ATTR){ 1, 1, DAT_SRQ_LW_DEFAULT }, out);
}

/* These need memory for their queues as well as for themselves. */
static const struct object_kind queued[] = { { ROW("ep"), DAT_HANDLE_TYPE_EP },
					     { ROW("srq", .needs = SRQS), DAT_HANDLE_TYPE_SRQ } };

TABLE(shortage, time_and_again, queued, SIDE, ADVISED,
      "With no memory left, a creation may be tried again and again, and succeeds once there is some.")
{
	DAT_HANDLE handle;

	must(try_create(s, row->type, &handle));
	use_up_memory();
	/* Until whatever the provider had in stock is gone. */
	for (int i = 0; i < 40; i++)
		expect_status(try_create(s, row->type, &handle), DAT_SUCCESS,
			      DAT_INSUFFICIENT_RESOURCES);
	end_shortage();
	must(try_create(s, row->type, &handle));
}

/* A provider may need a place to drop the events in. */
CASE(shortage, evd_taken_away, SIDE, ADVISED,
     "With no memory left, a modify takes an EP's receive EVD away, or fails and leaves it.")
{
	DAT_EP_PARAM param = { .recv_evd_handle = DAT_HANDLE_NULL };

	use_up_memory();

	const bool is_taken =
		expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_RECV_EVD_HANDLE, &param),
			      DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES, DAT_INVALID_PARAMETER);

	end_shortage();
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_same(param.recv_evd_handle, is_taken ? DAT_HANDLE_NULL : s->recv_evd);
}

CASE(shortage, bind, CONNECTED, ADVISED,
     "A bind that finds no memory raises no event and leaves its RMR unbound, to be bound later.",
     .needs = PZ_SCOPED_RMRS)
{
	/* More keys than a provider is likely to have room for. */
	struct binding bindings[80] = { 0 }, *binding = bindings;

	pair_ping(s); /* an iWARP responder may have to hear before it speaks */
	if (!s->active) {
		for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
			bindings[i].rmr = rmr_new(s);
		use_up_memory();
		for (; binding < &bindings[ARRAY_SIZE(bindings) - 1] &&
		       expect_status(try_bind(s, binding), DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES);
		     binding++)
			expect_bound(s, binding->rmr, DAT_DTO_SUCCESS);
		end_shortage();
		expect_eq(rmr_parameters(binding->rmr).lmr_triplet.segment_length, 0);
		expect_empty(s->request_evd);
		binding->key = bind_now(s, *binding);
	}
	use_window(s, WRITE, binding->key, 0);
	use_window(s, READ, (binding > bindings ? binding - 1 : binding)->key, 0);
}

CASE(shortage, srq_resize, SIDE, ADVISED,
     "An SRQ that finds no memory to grow keeps its size and its buffers.", .needs = SRQ_GROWTH)
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 1);
	const DAT_COUNT before = srq_query(srq).max_recv_dtos,
			wanted = at_most(1000, s->ia_attr.max_recv_per_srq);

	use_up_memory();

	const bool has_grown =
		expect_status(dat_srq_resize(srq, wanted), DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES);

	end_shortage();

	const DAT_COUNT after = srq_query(srq).max_recv_dtos;

	expect(has_grown ? after >= wanted : after == before);
	s->recv_evd = evd_new(s, after, DAT_EVD_DTO_FLAG);
	for (DAT_COUNT i = 1; i < after; i++)
		must(post_slot(s, srq, 1));
	s->ep = ep_on_srq(s, srq);
	post(s, SEND, .ep = connect_to_self(s), .offset = 1000, .length = 8);
	expect_le(expect_message(s, 8), 1);
}

CASE(shortage, between_tries, SIDE, ADVISED,
     "A connect that nobody listens to still ends if no descriptor is left for trying again.",
     .needs = IP_ADDRESSES)
{
	free_qualifier(s);
	post(s, RECV, .length = 8);
	start_connect(s, s->ep);
	/* The descriptor that the first try gives back must be of no use either. */
	set_limit(RLIMIT_NOFILE, 0);
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED,
			  DAT_CONNECTION_EVENT_UNREACHABLE);
	end_shortage();
	expect_flushed(s, RECV, 0);
}

static const struct {
	struct row row;
	DAT_PSP_FLAGS flags;
} ep_makers[] = { { ROW("consumer_ep", .needs = CONSUMER_EPS), DAT_PSP_CONSUMER_FLAG },
		  { ROW("provider_ep", .needs = PROVIDER_EPS), DAT_PSP_PROVIDER_FLAG } };

/* A handoff makes a request in the caller's own thread, and so under its shortage. */
TABLE(shortage, handoff, ep_makers, PAIR, ADVISED,
      "A handoff that finds no memory leaves its request as it was.")
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (s->active) {
		peer_sync(s); /* the other role may skip, which also ends the request */
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
		return;
	}
	must(dat_psp_create(s->ia, free_qualifier(s), s->cr_evd, row->flags, &s->psp));
	use_up_memory();
	/* More often than a provider is likely to have requests in stock. */
	for (int i = 0; i < 80 && expect_status(dat_cr_handoff(cr, s->contact.qualifier),
						DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES);
	     i++)
		cr = next_request(s);
	end_shortage();
	expect_empty(s->cr_evd);
	peer_sync(s);
	must(dat_cr_reject(cr, 0, NULL));
}
