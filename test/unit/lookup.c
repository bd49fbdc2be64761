// SPDX-License-Identifier: BSD-2-Clause
/* Lookups on an EP for datagrams, with each outcome that a transport may report. */
#include <string.h>

#include "test/unit/scripted.h"

static struct rig *const rig = &scripted.rig;

static struct lookup *start(DAT_TIMEOUT timeout)
{
	MUST(scripted_connect(timeout));
	return scripted.lookup;
}

static DAT_IB_EXTENSION_EVENT_DATA expect_outcome(unsigned number, DAT_IB_EXT_TYPE type,
						  const char *data)
{
	const DAT_EVENT event = expect_next(rig->connections, number);
	const DAT_CONNECTION_EVENT_DATA *outcome = &event.event_data.connect_event_data;
	DAT_IB_EXTENSION_EVENT_DATA more;

	memcpy(&more, event.event_extension_data, sizeof(more));
	CU_ASSERT_EQUAL(more.type, type);
	CU_ASSERT_EQUAL(more.status == DAT_OP_SUCCESS,
			number == DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED);
	CU_ASSERT((size_t)outcome->private_data_size == strlen(data) &&
		  !memcmp(outcome->private_data, data, strlen(data)));
	return more;
}

#define REJECTED DAT_IB_UD_CONNECTION_REJECT_EVENT, DAT_IB_UD_CONNECT_REJECT
#define FAILED DAT_IB_UD_CONNECTION_ERROR_EVENT, DAT_IB_UD_CONNECT_ERROR
#define FOUND DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED, DAT_IB_UD_REMOTE_AH
#define ANSWERED DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED, DAT_IB_UD_PASSIVE_REMOTE_AH

TEST(lookup, each_outcome_has_its_event_and_state)
{
	static const struct {
		bool passive;
		enum ep_input outcome;
		unsigned number;
		DAT_IB_EXT_TYPE type;
		DAT_EP_STATE state;
	} rows[] = {
		{ false, EP_REFUSED, REJECTED, DAT_EP_STATE_UNCONNECTED },
		{ false, EP_PEER_REJECTED, REJECTED, DAT_EP_STATE_UNCONNECTED },
		{ false, EP_UNREACHABLE, FAILED, DAT_EP_STATE_UNCONNECTED },
		{ true, EP_REFUSED, FAILED, DAT_EP_STATE_UNCONNECTED },
		{ true, EP_ESTABLISHED, ANSWERED, DAT_EP_STATE_CONNECTED },
		{ false, EP_ESTABLISHED, FOUND, DAT_EP_STATE_CONNECTED },
		{ false, EP_REFUSED, REJECTED, DAT_EP_STATE_CONNECTED },
	};
	const struct ep *ep = scripted_open(SERVICE_TYPE_UD);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		MUST(rows[i].passive ? dat_cr_accept(scripted_request(true), rig->ep, 0, NULL)
				     : scripted_connect(HOUR_US));

		struct lookup *lookup = scripted.lookup;
		const DAT_CONTEXT context = { .as_ptr = lookup };

		CU_ASSERT_EQUAL(lookup->qualifier, rig->port);
		CU_ASSERT_EQUAL(dat_ib_ud_cm_free(rig->ep, context), BAD_ARGUMENT(2));
		scripted.ep_closes = 0;
		UNDER_IA_LOCK(lookup_report_with_data(lookup, rows[i].outcome,
						      (struct private_data){ "yours", 5 }));

		const DAT_IB_EXTENSION_EVENT_DATA more = expect_outcome(
			rows[i].number, rows[i].type, rows[i].passive ? "ask" : "yours");

		CU_ASSERT(more.context.as_ptr == lookup && !timer_running(&lookup->attempt.timer));
		CU_ASSERT_EQUAL(more.remote_ah.ia_addr.sin6_family, AF_INET);
		CU_ASSERT_EQUAL(ep->state, rows[i].state);
		CU_ASSERT_EQUAL(scripted.ep_closes, ep->state == DAT_EP_STATE_UNCONNECTED);
		MUST(dat_ib_ud_cm_free(rig->ep, context));
		CU_ASSERT_EQUAL(dat_ib_ud_cm_free(rig->ep, context), BAD_ARGUMENT(2));
		CU_ASSERT_EQUAL(scripted.lookup_closes, i + 1);
	}
	CU_ASSERT_EQUAL(scripted.ia->tallies[TALLY_RESOLVED], 2);
}

TEST(lookup, the_ep_is_pending_until_the_last_has_failed)
{
	const struct ep *ep = scripted_open(SERVICE_TYPE_UD);
	struct lookup *first = start(HOUR_US), *second = start(HOUR_US);

	UNDER_IA_LOCK(scripted_expire(&first->attempt.timer));
	expect_outcome(FAILED, "mine");
	CU_ASSERT_EQUAL(ep->state, DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
	/* However long the test has taken, there is time for another try. */
	second->attempt.start += 60 * SECONDS;
	scripted.answer = NO_MEMORY;
	UNDER_IA_LOCK(lookup_report(second, EP_NO_LISTENER, NO_LISTENER),
		      REQUIRE(second->pending && scripted.lookup_closes == 2),
		      scripted_expire(&second->attempt.timer));
	expect_outcome(REJECTED, "mine");
	CU_ASSERT_EQUAL(ep->state, DAT_EP_STATE_UNCONNECTED);
}

TEST(lookup, one_that_cannot_start_leaves_nothing)
{
	const struct ep *ep = scripted_open(SERVICE_TYPE_UD);

	scripted.answer = NO_MEMORY;
	CU_ASSERT_EQUAL(scripted_connect(HOUR_US), NO_MEMORY);
	CU_ASSERT_EQUAL(ep->state, DAT_EP_STATE_UNCONNECTED);
	CU_ASSERT_EQUAL(dat_cr_accept(scripted_request(true), rig->ep, 0, NULL), NO_MEMORY);
	CU_ASSERT_EQUAL(ep->state, DAT_EP_STATE_UNCONNECTED);
	CU_ASSERT(list_empty(&ep->lookups) && is_empty(rig->connections));
}

TEST(lookup, a_failed_ep_ends_those_that_are_pending)
{
	struct ep *ep = scripted_open(SERVICE_TYPE_UD);
	struct lookup *done = start(HOUR_US);
	const struct lookup *pending = start(HOUR_US);

	UNDER_IA_LOCK(lookup_report(done, EP_ESTABLISHED, NULL), ep_report(ep, EP_FAILED, "test"));
	MUST(dat_ib_ud_cm_free(ep, (DAT_CONTEXT){ .as_ptr = done }));
	CU_ASSERT_PTR_NULL(expect_outcome(FOUND, "mine").context.as_ptr);
	CU_ASSERT(expect_outcome(FAILED, "mine").context.as_ptr == pending && !pending->pending);
	expect_next(rig->connections, DAT_CONNECTION_EVENT_BROKEN);
	MUST(dat_ep_free(ep));
	CU_ASSERT(!object_alive(&pending->obj));
}

TEST(lookup, a_request_brings_an_ep_for_datagrams)
{
	DAT_PSP_HANDLE psp;
	DAT_CR_PARAM param;

	scripted_open(DAT_SERVICE_TYPE_RC);
	MUST(dat_psp_create_any(rig->ia, &rig->port, rig->requests, DAT_PSP_PROVIDER_FLAG, &psp));
	MUST(dat_cr_query(scripted_request(true), DAT_CR_FIELD_ALL, &param));
	CU_ASSERT_EQUAL(dat_ib_ud_cm_free(param.local_ep_handle, (DAT_CONTEXT){ 0 }),
			BAD_ARGUMENT(2));
	CU_ASSERT_EQUAL(dat_ib_ud_cm_free(rig->ep, (DAT_CONTEXT){ 0 }), BAD_HANDLE(EP));
}
