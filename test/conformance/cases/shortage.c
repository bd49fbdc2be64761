/* SPDX-License-Identifier: BSD-2-Clause */
/* Calls that find no descriptor or no memory left. */
#include <fcntl.h>

#include "test/conformance/cases/cases.h"

/* For a single role: a message goes from s->ep to a new EP of the same side. */
static void expect_usable(struct side *s)
{
	post(s, RECV, .length = 8);

	DAT_EP_HANDLE other = connect_to_self(s);

	post(s, SEND, .ep = other, .offset = 8, .length = 8);
	expect_done(s, RECV, 0, 8);
	expect_event(s->request_evd, DAT_DTO_COMPLETION_EVENT);
}

CASE(shortage, open, NONE, ADVISED,
     "However few descriptors are left, an open gives an IA that works, or fails and leaves nothing behind.")
{
	/* Libraries under a provider keep some things from their first use on. */
	use_everything(s);
	side_close(s);
	usleep(QUIET_TIME);

	const int descriptors = count_entries(DESCRIPTORS, NULL),
		  threads = count_entries(TASKS, NULL);

	/* What an open can do without, it may lack in the first that succeed. */
	for (int left = 0, opens = 0; opens < 3; left++) {
		expect_le(left, 100);
		leave_descriptors(left);

		const bool is_open =
			expect_status(side_try_open_ia(s), DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES,
				      DAT_PROVIDER_NOT_FOUND);

		end_shortage();
		if (is_open) {
			side_furnish(s);
			expect_usable(s);
			side_close(s);
			opens++;
		}
		expect_eventually(count_entries(DESCRIPTORS, NULL) <= descriptors);
		expect_eventually(count_entries(TASKS, NULL) <= threads);
		/* An open that is undone half-way must not take a field of 0 for a descriptor. */
		expect_ge(fcntl(STDIN_FILENO, F_GETFD), 0);
	}
}

static const struct {
	struct row row;
	int left;
} remainders[] = { { ROW("none"), 0 }, { ROW("one"), 1 }, { ROW("two"), 2 }, { ROW("three"), 3 } };

TABLE(shortage, listen, remainders, SIDE, ADVISED,
      "A PSP that is made with few descriptors left works. If it is refused, it holds neither a descriptor nor its qualifier.")
{
	const DAT_CONN_QUAL qualifier = free_qualifier(s);
	const int before = count_entries(DESCRIPTORS, NULL);

	leave_descriptors(row->left);

	const bool listens = succeeds_or_lacks(listen_on(s, qualifier));

	end_shortage();
	if (!listens) {
		expect_le(count_entries(DESCRIPTORS, NULL), before);
		must(listen_on(s, qualifier));
	}
	expect_usable(s);
}

TABLE(shortage, new_evds, remainders, SIDE, ADVISED,
      "EVDs and an EP that are made with few descriptors left work.")
{
	const DAT_EP_ATTR attr = ep_attributes(s);
	DAT_EVD_HANDLE evd;
	DAT_EP_HANDLE ep;

	leave_descriptors(row->left);
	if (succeeds_or_lacks(
		    dat_evd_create(s->ia, s->depth, DAT_HANDLE_NULL, DAT_EVD_DTO_FLAG, &evd)) &&
	    succeeds_or_lacks(
		    dat_ep_create(s->ia, s->pz, evd, s->request_evd, s->conn_evd, &attr, &ep))) {
		s->recv_evd = evd;
		s->ep = ep;
	}
	end_shortage();
	expect_usable(s);
}

TABLE(shortage, at_requester, remainders, PAIR, ADVISED,
      "With few descriptors left a connect succeeds, or is refused and leaves its EP as it was.")
{
	pair_listen(s);
	if (s->active) {
		leave_descriptors(row->left);

		const bool has_begun =
			succeeds_or_lacks(side_connect(s, s->ep, DAT_TIMEOUT_INFINITE, 0, NULL));

		end_shortage();
		if (!has_begun) {
			expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
			expect_quiet(s->conn_evd);
			start_connect(s, s->ep);
		}
	}
	pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
	pair_ping(s);
	expect_empty(s->cr_evd);
}

TABLE(shortage, at_listener, remainders, PAIR, ADVISED,
      "A listener with few descriptors left gets a request once, at the latest when it has more.")
{
	pair_listen(s);
	if (!s->active)
		leave_descriptors(row->left);
	peer_sync(s);
	if (s->active) {
		start_connect(s, s->ep);
	} else {
		usleep(2 * QUIET_TIME);
		end_shortage();
	}
	pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
	pair_ping(s);
	expect_empty(s->cr_evd);
}

CASE(shortage, file_size, PAIR, ADVISED,
     "A low ulimit -f hinders no connection, and raises no SIGXFSZ.")
{
	set_limit(RLIMIT_FSIZE, 64 * KIB);
	pair_connect(s);
	pair_ping(s);
	end_shortage();
}

static DAT_EVD_HANDLE own_evds[THREADS];

/* Each thread in turn wakes the next. */
static void wait_in_turn(struct side *s, uintptr_t index)
{
	DAT_EVENT event;
	DAT_COUNT more;

	(void)s;
	expect_status(dat_evd_wait(own_evds[index], QUIET_TIME, 2, &event, &more),
		      DAT_TIMEOUT_EXPIRED);
	expect_number(own_evds[index], index);
	usleep(QUIET_TIME / 10);
	must(post_number(own_evds[(index + 1) % THREADS], index + 1));
}

CASE(shortage, spares_waits, CONNECTED, ADVISED,
     "With no descriptor left, waits and transfers on what exists go on working.")
{
	for (size_t i = 0; i < THREADS; i++)
		own_evds[i] = evd_new(s, 2, DAT_EVD_SOFTWARE_FLAG);
	must(post_number(own_evds[0], 0));
	leave_descriptors(0);
	in_threads(s, wait_in_turn);
	pair_ping(s);
	/* As a sandbox does. poll() then refuses even one descriptor. */
	set_limit(RLIMIT_NOFILE, 0);
	pair_ping(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	end_shortage();
}

/* The receiver polls meanwhile, as the provider's own threads may have heaps with room left. */
static void receive_late(const struct side *s, size_t length)
{
	peer_sync(s);
	if (s->active) {
		pattern_fill(s->buffer->bytes, s->depth * length, length);
		post_many(s, SEND, s->depth, length);
	} else {
		for (const uint64_t end = now() + QUIET_TIME; now() < end;)
			expect_empty(s->recv_evd);
		post_many(s, RECV, s->depth, length);
	}
	expect_many_done(s, s->active ? SEND : RECV, s->depth, length);
	expect_pattern(s->buffer->bytes, s->depth * length, length);
}

CASE(shortage, spares_transfers, CONNECTED, ADVISED,
     "With no memory left, a connection still holds messages, serves reads and disconnects.",
     .needs = LATE_RECEIVE)
{
	side_grow_buffer(s, 8 * MIB);
	pair_expose(s, s->buffer);
	use_up_memory();
	/* More in all than a provider is likely to have set aside. */
	for (size_t round = 0; round < 6; round++)
		receive_late(s, 16 * KIB - round);
	for (enum op op = SEND; op <= READ; op++)
		pair_transfer(s, op, .length = 8 * MIB);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	end_shortage();
}

static DAT_RETURN make_pz(struct side *s, DAT_HANDLE *out)
{
	return dat_pz_create(s->ia, out);
}

static DAT_RETURN make_lmr(struct side *s, DAT_HANDLE *out)
{
	DAT_LMR_CONTEXT local_key;
	DAT_RMR_CONTEXT remote_key;
	DAT_VLEN size;
	DAT_VADDR address;

	return dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL,
			      (DAT_REGION_DESCRIPTION){ .for_va = s->buffer->bytes }, 64, s->pz,
			      DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, out, &local_key, &remote_key,
			      &size, &address);
}

static DAT_RETURN make_rmr(struct side *s, DAT_HANDLE *out)
{
	return dat_rmr_create(s->pz, out);
}

static DAT_RETURN make_evd(struct side *s, DAT_HANDLE *out)
{
	const DAT_RETURN status = dat_evd_create(s->ia, s->depth, DAT_HANDLE_NULL,
						 DAT_EVD_DTO_FLAG | DAT_EVD_SOFTWARE_FLAG, out);

	if (status == DAT_SUCCESS)
		succeeds_or_lacks(post_number(*out, 0));
	return status;
}

static DAT_RETURN make_cno(struct side *s, DAT_HANDLE *out)
{
	return dat_cno_create(s->ia, DAT_OS_WAIT_PROXY_AGENT_NULL, out);
}

/* A provider may need a thread for it. */
static DAT_RETURN make_cno_with_agent(struct side *s, DAT_HANDLE *out)
{
	static struct agent_calls calls;

	return dat_cno_create(s->ia, (DAT_OS_WAIT_PROXY_AGENT){ &calls, count_call }, out);
}

static DAT_RETURN make_ep(struct side *s, DAT_HANDLE *out)
{
	const DAT_EP_ATTR attr = ep_attributes(s);
	const DAT_RETURN status = ep_create(s, &attr, out);
	DAT_EP_PARAM param;

	if (status == DAT_SUCCESS) {
		must(dat_ep_query(*out, DAT_EP_FIELD_ALL, &param));
		expect_ge(param.ep_attr.max_recv_dtos, attr.max_recv_dtos);
	}
	return status;
}

static DAT_RETURN make_srq(struct side *s, DAT_HANDLE *out)
{
	const DAT_RETURN status =
		dat_srq_create(s->ia, s->pz, &(DAT_SRQ_ATTR){ 1, 1, DAT_SRQ_LW_DEFAULT }, out);

	if (status == DAT_SUCCESS)
		must(post_slot(s, *out, 0));
	return status;
}

static DAT_RETURN make_psp(struct side *s, DAT_HANDLE *out)
{
	return dat_psp_create_any(s->ia, &(DAT_CONN_QUAL){ 0 }, s->cr_evd, psp_flags(s), out);
}

static const struct {
	struct row row;
	DAT_HANDLE_TYPE type;
	DAT_RETURN (*make)(struct side *s, DAT_HANDLE *out);
} makers[] = {
	{ ROW("pz"), DAT_HANDLE_TYPE_PZ, make_pz },
	{ ROW("lmr"), DAT_HANDLE_TYPE_LMR, make_lmr },
	{ ROW("rmr", .needs = PZ_SCOPED_RMRS), DAT_HANDLE_TYPE_RMR, make_rmr },
	{ ROW("evd"), DAT_HANDLE_TYPE_EVD, make_evd },
	{ ROW("cno"), DAT_HANDLE_TYPE_CNO, make_cno },
	{ ROW("cno_with_agent"), DAT_HANDLE_TYPE_CNO, make_cno_with_agent },
	{ ROW("ep"), DAT_HANDLE_TYPE_EP, make_ep },
	{ ROW("srq", .needs = SRQS), DAT_HANDLE_TYPE_SRQ, make_srq },
	{ ROW("psp"), DAT_HANDLE_TYPE_PSP, make_psp },
};

TABLE(shortage, no_memory, makers, SIDE, ADVISED,
      "With no memory left an object is made whole or not at all, so that everything can be freed afterwards.")
{
	/* More than a provider is likely to keep in stock. */
	DAT_HANDLE made[80];
	size_t count = 0;

	/* So that the provider has some in stock, and fails later than at its first step. */
	must(row->make(s, &made[count++]));
	use_up_memory();
	/* Refusals may use up that stock too, and the next then comes from another step. */
	for (size_t tries = 2; tries < ARRAY_SIZE(made); tries++)
		if (succeeds_or_lacks(row->make(s, &made[count])))
			count++;
	end_shortage();
	must(row->make(s, &made[count++]));
	while (count)
		must(object_free(made[--count], row->type));
	expect_clean_end(s);
}

CASE(shortage, evd_resize, SIDE, ADVISED,
     "An EVD that finds no memory to grow keeps its length and its events.")
{
	DAT_EVD_HANDLE evd = evd_new(s, 2, DAT_EVD_SOFTWARE_FLAG);
	const DAT_COUNT length = at_most(1000, s->ia_attr.max_evd_qlen);
	DAT_EVD_PARAM before, after;

	must(dat_evd_query(evd, DAT_EVD_FIELD_ALL, &before));
	must(post_number(evd, 0));
	use_up_memory();

	const bool has_grown = succeeds_or_lacks(dat_evd_resize(evd, length));

	must(dat_evd_query(evd, DAT_EVD_FIELD_ALL, &after));
	expect(has_grown ? after.evd_qlen >= length : after.evd_qlen == before.evd_qlen);
	for (DAT_COUNT i = 1; i < after.evd_qlen; i++)
		must(post_number(evd, (uintptr_t)i));
	end_shortage();
	for (DAT_COUNT i = 0; i < after.evd_qlen; i++)
		expect_number(evd, (uintptr_t)i);
}

CASE(shortage, ep_modify, SIDE, ADVISED,
     "An EP that finds no memory for deeper queues keeps its depth, and takes as many receives as it reports.")
{
	DAT_EP_PARAM param = { .ep_attr.max_recv_dtos = at_most(1000, s->ia_attr.max_dto_per_ep) };

	s->recv_evd = evd_new(s, param.ep_attr.max_recv_dtos, DAT_EVD_DTO_FLAG);
	must(ep_relink(s));
	use_up_memory();
	succeeds_or_lacks(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &param));
	end_shortage();
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));

	const size_t depth = (size_t)at_most(param.ep_attr.max_recv_dtos, 1000);

	post_many(s, RECV, depth, 8);
	free_qualifier(s);
	start_connect(s, s->ep);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	for (size_t i = 0; i < depth; i++)
		expect_flushed(s, RECV, i);
}

CASE(shortage, query_only_open, SIDE, ADVISED,
     "With no descriptor left, a query-only open fails as a full one does, or works.",
     .needs = IB_EXTENSION)
{
	DAT_IA_HANDLE ia;

	leave_descriptors(0);

	const bool is_open = expect_status(
		dat_ib_open_query(settings.ia_name, &ia, DAT_IA_FIELD_ALL, &s->ia_attr, 0, NULL),
		DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES, DAT_PROVIDER_NOT_FOUND);

	end_shortage();
	if (is_open)
		must(dat_ib_close_query(ia));
}

CASE(shortage, refused_timeout, SIDE, ADVISED,
     "The timeout of a connect that was refused ends with it, and disturbs no later EP.")
{
	DAT_EP_HANDLE refused = ep_new(s);

	side_listen(s);
	leave_descriptors(0);

	const bool has_begun = succeeds_or_lacks(side_connect(s, refused, QUIET_TIME, 0, NULL));

	end_shortage();
	if (has_begun)
		role_skip("a connect needs no descriptor at first");
	/* Until the provider is likely to have used that EP's memory again. */
	for (int i = 0; i < 300; i++) {
		must(dat_ep_free(refused));
		refused = ep_new(s);
	}
	start_connect(s, s->ep);

	DAT_CR_HANDLE cr = next_request(s);

	usleep(QUIET_TIME);
	expect_quiet(s->conn_evd);
	must(dat_cr_reject(cr, 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
}
