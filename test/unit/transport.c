// SPDX-License-Identifier: BSD-2-Clause
/* The core's side of transport.h: what it asks and tells, and what a refusal leaves behind. */
#include <string.h>

#include "dapl/core/srq.h"
#include "dapl/ip/ip.h"
#include "test/unit/scripted.h"

static struct rig *const rig = &scripted.rig;
static unsigned calls;

static struct ep *open_ep(void)
{
	return scripted_open(DAT_SERVICE_TYPE_RC);
}

/* Since it was last asked. */
static unsigned count_calls(void)
{
	const unsigned count = calls;

	calls = 0;
	return count;
}

/* A hook that counts its calls, and gives the scripted answer. */
#define HOOK(name, type)                        \
	static DAT_RETURN name(struct type *it) \
	{                                       \
		(void)it;                       \
		calls++;                        \
		return scripted.answer;         \
	}

HOOK(answer_for_evd, evd)
HOOK(answer_for_lmr, lmr)
HOOK(answer_for_sp, sp)
HOOK(answer_for_srq, srq)

TEST(transport, a_failed_connect_can_be_repeated)
{
	const struct ep *ep = open_ep();

	scripted.answer = NO_MEMORY;
	CU_ASSERT_EQUAL(scripted_connect(HOUR_US), NO_MEMORY);
	CU_ASSERT(ep->state == DAT_EP_STATE_UNCONNECTED && !timer_running(&ep->attempt.timer));
	scripted.answer = DAT_SUCCESS;
	MUST(scripted_connect(HOUR_US));
	MUST(dat_ep_free(rig->ep));
	CU_ASSERT_EQUAL(scripted.ep_closes, 1);
}

TEST(transport, each_try_is_closed_and_a_silent_host_is_unreachable)
{
	struct ep *ep = open_ep();

	MUST(scripted_connect(HOUR_US));
	/* However long the test has taken, there is time for another try. */
	ep->attempt.start += 60 * SECONDS;
	ep->attempt.host_is_silent = true;
	UNDER_IA_LOCK(ep_report(ep, EP_NO_LISTENER, NO_LISTENER), REQUIRE(scripted.ep_closes == 1),
		      scripted_expire(&ep->attempt.timer), scripted_expire(&ep->attempt.timer));
	CU_ASSERT_FATAL(ep->state == DAT_EP_STATE_DISCONNECTED);
	expect_next(rig->connections, DAT_CONNECTION_EVENT_UNREACHABLE);
}

TEST(transport, a_failed_accept_can_be_repeated)
{
	const struct ep *ep = open_ep();
	DAT_CR_HANDLE cr = scripted_request(false);

	scripted.answer = NO_MEMORY;
	CU_ASSERT_EQUAL(dat_cr_accept(cr, rig->ep, 0, NULL), NO_MEMORY);
	CU_ASSERT(ep->state == DAT_EP_STATE_UNCONNECTED && !scripted.ia->tallies[TALLY_ACCEPTED]);
	scripted.answer = DAT_SUCCESS;
	MUST(dat_cr_accept(cr, rig->ep, 0, NULL));
	CU_ASSERT(ep->state == DAT_EP_STATE_COMPLETION_PENDING && ep->remote_qualifier == 77);
}

TEST(transport, any_bad_answer_fails_an_accept)
{
	struct ep *ep = open_ep();

	for (enum ep_input input = EP_NO_LISTENER; input <= EP_FAILED; input++) {
		MUST(dat_cr_accept(scripted_request(false), ep, 0, NULL));
		UNDER_IA_LOCK(ep_report(ep, input, "test"));
		CU_ASSERT_FATAL(ep->state == DAT_EP_STATE_DISCONNECTED);
		expect_next(rig->connections, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
		MUST(dat_ep_reset(ep));
	}
}

static bool confirm(struct ep *ep)
{
	(void)ep;
	calls++;
	return true;
}

TEST(transport, a_disconnect_finds_an_accept_that_a_message_has_outrun)
{
	struct ep *ep = open_ep();

	script.ep_confirm_accept = confirm;
	MUST(dat_cr_accept(scripted_request(false), ep, 0, NULL));
	for (int i = 0; i < 2; i++)
		MUST(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_next(rig->connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_next(rig->connections, DAT_CONNECTION_EVENT_DISCONNECTED);
	CU_ASSERT_EQUAL(calls, 1);
}

static DAT_RETURN refuse_bind(struct ep *ep, struct rmr *rmr, struct window *window,
			      struct work *work)
{
	(void)ep, (void)rmr, (void)window, (void)work;
	return NO_MEMORY;
}

TEST(transport, a_bind_finds_it_too_and_holds_no_lmr_if_refused)
{
	DAT_RMR_HANDLE rmr;

	open_ep();
	script.ep_confirm_accept = confirm;
	script.post_bind = refuse_bind;
	MUST(dat_rmr_create(rig->pz, &rmr));
	MUST(dat_cr_accept(scripted_request(false), rig_new_ep(rig), 0, NULL));
	CU_ASSERT_EQUAL(dat_rmr_bind(rmr, DAT_HANDLE_NULL, &(DAT_LMR_TRIPLET){ 0, 8, rig->key },
				     DAT_MEM_PRIV_REMOTE_READ_FLAG, DAT_VA_TYPE_VA, rig->ep,
				     (DAT_RMR_COOKIE){ 0 }, 0, NULL),
			NO_MEMORY);
	MUST(dat_lmr_free(lmr_by_key(scripted.ia, rig->key)));
}

TEST(transport, a_reject_is_the_consumers_if_it_has_the_header)
{
	static const struct {
		struct private_data sent;
		const char *data; /* NULL for a refusal */
	} rows[] = {
		{ { "\2\0\2\0", 4 }, "" },
		{ { "\2\0\1\7no", 6 }, "no" },
		{ { "\2\0\2\0", 3 }, NULL },
		{ { "\2\1\2\0no", 6 }, NULL },
	};
	struct ep *ep = open_ep();

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const char *data = rows[i].data;

		MUST(scripted_connect(DAT_TIMEOUT_INFINITE));
		UNDER_IA_LOCK(ep_report_rejection(ep, rows[i].sent));

		const DAT_CONNECTION_EVENT_DATA event =
			expect_next(rig->connections, data ? DAT_CONNECTION_EVENT_PEER_REJECTED
							   : DAT_CONNECTION_EVENT_NON_PEER_REJECTED)
				.event_data.connect_event_data;

		CU_ASSERT_EQUAL((size_t)event.private_data_size, data ? strlen(data) : 0);
		/* Nothing of the request shows behind a shorter answer. */
		CU_ASSERT(!data || !strcmp(event.private_data, data));
		MUST(dat_ep_reset(ep));
	}
}

TEST(transport, a_refused_cno_leaves_the_former)
{
	DAT_CNO_HANDLE cnos[2];
	DAT_EVD_HANDLE unmade = DAT_HANDLE_NULL;
	DAT_EVD_PARAM param;

	open_ep();
	for (size_t i = 0; i < ARRAY_SIZE(cnos); i++)
		MUST(dat_cno_create(rig->ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cnos[i]));
	MUST(dat_evd_modify_cno(rig->completions, cnos[0]));
	script.evd_changed = answer_for_evd;
	scripted.answer = NO_MEMORY;
	CU_ASSERT_EQUAL(dat_evd_modify_cno(rig->completions, cnos[1]), NO_MEMORY);
	MUST(dat_evd_query(rig->completions, DAT_EVD_FIELD_ALL, &param));
	CU_ASSERT_PTR_EQUAL(param.cno_handle, cnos[0]);
	CU_ASSERT_EQUAL(dat_evd_create(rig->ia, 1, cnos[1], DAT_EVD_DTO_FLAG, &unmade), NO_MEMORY);
	CU_ASSERT(!unmade && scripted.ia->freed[DAT_HANDLE_TYPE_EVD] == 1);
	CU_ASSERT_EQUAL(dat_cno_free(cnos[0]), BAD_STATE(CNO_IN_USE));
	MUST(dat_cno_free(cnos[1]));
}

static unsigned told_streams, told_urgency;

static DAT_RETURN note_change(struct evd *evd)
{
	told_streams = evd->streams;
	told_urgency = evd->urgency;
	return DAT_SUCCESS;
}

TEST(transport, is_told_of_an_evds_streams_and_urgency)
{
	const DAT_COUNT none = DAT_WATERMARK_INFINITE;
	const DAT_COUNT marks[][2] = { { 5, none }, { 5, 6 }, { none, none }, { none, 6 } };

	MUST(dat_ep_free(open_ep()));
	script.evd_changed = note_change;
	rig_new_ep(rig);
	CU_ASSERT(told_streams == 2 && told_urgency == 0);
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		MUST(dat_ep_set_watermark(rig->ep, marks[i][0], marks[i][1]));
		CU_ASSERT_EQUAL(told_urgency, marks[i][0] != none || marks[i][1] != none);
	}
	MUST(dat_ep_modify(rig->ep, 0, &(DAT_EP_PARAM){ 0 }));
	CU_ASSERT(told_streams == 2 && told_urgency == 1);
	MUST(dat_ep_free(rig->ep));
	CU_ASSERT(told_streams == 0 && told_urgency == 0);
}

static void count_fini(struct evd *evd)
{
	calls++;
	software.evd_fini(evd);
}

TEST(transport, the_sink_beside_an_evd_is_urgent_and_goes_with_it)
{
	MUST(dat_ep_free(open_ep()));
	MUST(dat_ep_create(rig->ia, rig->pz, DAT_HANDLE_NULL, rig->completions, rig->connections,
			   NULL, &rig->ep));
	CU_ASSERT_EQUAL(((struct ep *)rig->ep)->receives.evd->urgency, 1);
	script.evd_fini = count_fini;
	MUST(dat_ep_free(rig->ep));
	MUST(dat_evd_free(rig->completions));
	CU_ASSERT_EQUAL(calls, 2);
}

static void count_sync(struct ep *ep)
{
	(void)ep;
	calls++;
}

static void count_poll(struct evd *evd)
{
	calls += evd == rig->completions;
}

static DAT_SRQ_HANDLE new_srq(void)
{
	DAT_SRQ_HANDLE srq;

	MUST(dat_srq_create(rig->ia, rig->pz, &(DAT_SRQ_ATTR){ 4, 1, DAT_SRQ_LW_DEFAULT }, &srq));
	return srq;
}

TEST(transport, is_asked_for_completions_before_they_are_counted)
{
	struct ep *ep = open_ep();
	DAT_SRQ_HANDLE srq = new_srq();
	DAT_BOOLEAN is_idle;
	DAT_UINT64 count;

	MUST(dat_ep_create_with_srq(rig->ia, rig->pz, rig->completions, rig->completions,
				    rig->connections, srq, NULL, &rig->ep));
	script.ep_sync = count_sync;
	script.evd_poll = count_poll;
	CU_ASSERT(!dat_ep_get_status(ep, NULL, &is_idle, NULL) && count_calls());
	CU_ASSERT(!dat_ep_get_status(ep, NULL, NULL, &is_idle) && count_calls());
	CU_ASSERT(!dat_ep_recv_query(ep, NULL, NULL) && count_calls());
	CU_ASSERT(!dat_ep_set_watermark(ep, 1, 1) && count_calls());
	CU_ASSERT(!dat_ib_query_counters(ep, DCNT_EP_RECV, &count, false) && count_calls());
	CU_ASSERT(!dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &(DAT_SRQ_PARAM){ 0 }) && count_calls());
	CU_ASSERT(!dat_evd_resize(rig->completions, 8) && count_calls());
	CU_ASSERT(!dat_evd_post_se(rig->completions,
				   &(DAT_EVENT){ .event_number = DAT_SOFTWARE_EVENT }) &&
		  count_calls());
}

TEST(transport, a_refused_watermark_is_not_set_and_one_of_zero_is_not_armed)
{
	open_ep();

	struct srq *srq = new_srq();

	script.srq_arm = answer_for_srq;
	MUST(dat_srq_set_lw(srq, 0));
	scripted.answer = NO_MEMORY;
	CU_ASSERT_EQUAL(dat_srq_set_lw(srq, 2), NO_MEMORY);
	CU_ASSERT(!srq->low_watermark && !srq->armed && !scripted.ia->async_errors);
}

TEST(transport, only_a_close_overrides_the_refusal_to_free_an_lmr)
{
	open_ep();

	struct lmr *lmr = lmr_by_key(scripted.ia, rig->key);

	script.lmr_fini = answer_for_lmr;
	scripted.answer = BAD_STATE(LMR_IN_USE);
	CU_ASSERT(dat_lmr_free(lmr) == scripted.answer && object_alive(&lmr->obj));
	/* So that the keys are let go of after all. */
	UNDER_IA_LOCK(MUST(software.lmr_fini(lmr)));
	MUST(dat_ia_close(rig->ia, DAT_CLOSE_ABRUPT_FLAG));
	CU_ASSERT(!object_alive(&lmr->obj));
}

TEST(transport, the_search_for_any_qualifier_has_an_end)
{
	DAT_PSP_HANDLE psp;

	open_ep();
	script.sp_listen = answer_for_sp;
	scripted.answer = DAT_ERROR(DAT_CONN_QUAL_IN_USE, DAT_NO_SUBTYPE);
	CU_ASSERT_EQUAL(DAT_GET_TYPE(dat_psp_create_any(rig->ia, &rig->port, rig->requests,
							DAT_PSP_CONSUMER_FLAG, &psp)),
			DAT_CONN_QUAL_UNAVAILABLE);
	CU_ASSERT(calls > 1);
}

TEST(transport, what_it_does_not_offer_is_not_supported)
{
	struct ep *ep = open_ep();
	struct ia *ia = scripted.ia;
	const DAT_DTO_COOKIE cookie = { 0 };
	DAT_LMR_TRIPLET local = { 0, 8, rig->key };
	DAT_RMR_TRIPLET remote = { 0, 8, rig->key };
	DAT_SRQ_HANDLE srq = new_srq();
	DAT_HANDLE rmr, pz, unmade;

	MUST(dat_rmr_create(rig->pz, &rmr));
	MUST(dat_pz_create(rig->ia, &pz));
	ia->features = (struct features){ 0 };
	ia->attr.zb_supported = DAT_FALSE;
	ia->attr.max_srqs = 0;

	const DAT_RETURN results[] = {
		dat_ep_post_send_with_invalidate(ep, 1, &local, cookie, 0, DAT_TRUE, rig->key),
		dat_ib_post_rdma_write_immed(ep, 1, &local, cookie, &remote, 0, 0),
		dat_ib_post_fetch_and_add(ep, UINT64_C(1), &local, cookie, &remote, 0),
		dat_rmr_create_for_ep(pz, &unmade),
		dat_rmr_bind(rmr, DAT_HANDLE_NULL, &local, 0, DAT_VA_TYPE_ZB, ep, cookie, 0, NULL),
		dat_lmr_create(rig->ia, DAT_MEM_TYPE_VIRTUAL,
			       (DAT_REGION_DESCRIPTION){ .for_va = rig->memory }, 8, pz, 0,
			       DAT_VA_TYPE_ZB, &unmade, NULL, NULL, NULL, NULL),
		dat_srq_create(rig->ia, pz, &(DAT_SRQ_ATTR){ 1, 0, 0 }, &unmade),
		dat_ep_create_with_srq(rig->ia, pz, rig->completions, rig->completions,
				       rig->connections, srq, NULL, &unmade),
	};

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		CU_ASSERT_EQUAL(results[i], NOT_SUPPORTED);
}

/* A device's dequeue goes straight to its CQ unless the EVD is marked. */
TEST(transport, may_bypass_only_a_live_evd_of_completions_with_no_cno)
{
	DAT_EVD_HANDLE handle;
	DAT_CNO_HANDLE cno;

	open_ep();
	CU_ASSERT(((struct evd *)rig->requests)->indirect & INDIRECT_NO_COMPLETIONS);
	MUST(dat_cno_create(rig->ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cno));
	MUST(dat_evd_create(rig->ia, 1, cno, DAT_EVD_DTO_FLAG, &handle));

	const struct evd *evd = handle;

	CU_ASSERT(evd->indirect & INDIRECT_CNO);
	MUST(dat_evd_modify_cno(handle, DAT_HANDLE_NULL));
	CU_ASSERT(!(evd->indirect & (INDIRECT_CNO | INDIRECT_NO_COMPLETIONS)));
	MUST(dat_evd_free(handle));
	CU_ASSERT(evd->indirect & INDIRECT_NO_COMPLETIONS);
}
