/* SPDX-License-Identifier: BSD-2-Clause */
/* The asynchronous EVD, which open makes or is given. */
#include "test/conformance/cases/cases.h"

CASE(ia, async_evd_modified, SIDE, REQUIRED,
     "The asynchronous EVD starts with no CNO, and can be given one and be resized.",
     .cites = "ia_open.async_modify")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_PARAM param;

	must(dat_evd_query(s->async_evd, DAT_EVD_FIELD_ALL, &param));
	expect_same(param.cno_handle, DAT_HANDLE_NULL);
	must(dat_evd_modify_cno(s->async_evd, cno));
	must(dat_evd_resize(s->async_evd, 2 * ASYNC_LENGTH));
	must(dat_evd_query(s->async_evd, DAT_EVD_FIELD_ALL, &param));
	expect_same(param.cno_handle, cno);
	expect_ge(param.evd_qlen, 2 * ASYNC_LENGTH);
}

static struct side open_with_same_evd(const struct side *s)
{
	struct side second = { .async_evd = s->async_evd, .ia_attr = s->ia_attr, .segments = 1 };

	must(open_by_name(settings.ia_name, &second.async_evd, &second.ia));
	expect_same(second.async_evd, s->async_evd);
	return second;
}

CASE(ia, given_async_evd, SIDE, REQUIRED,
     "An open takes the asynchronous EVD of another, and its close leaves that alone.",
     .cites = "ia_open.given_evd ia_close.given_evd")
{
	for (DAT_CLOSE_FLAGS how = DAT_CLOSE_ABRUPT_FLAG; how <= DAT_CLOSE_GRACEFUL_FLAG; how++) {
		must(dat_ia_close(open_with_same_evd(s).ia, how));
		expect_empty(s->async_evd);
	}
}

CASE(ia, given_async_evd_events, SIDE, OPTIONAL,
     "An IA's asynchronous events go to the EVD that its open was given.", .needs = LOW_WATERMARK,
     .cites = "ia_open.given_evd_events")
{
	struct side second = open_with_same_evd(s);

	second.pz = pz_new(&second);

	DAT_SRQ_HANDLE srq = srq_new(&second, 1);

	must(dat_srq_set_lw(srq, 1));
	expect_async(s, srq, DAT_SRQ_LOW_WATERMARK_EVENT);
	side_close(&second);
}

CASE(ia, async_evd_exists, SIDE, REQUIRED,
     "An open with ASYNC_EXISTS makes no asynchronous EVD of its own, and works.",
     .cites = "ia_open.exists")
{
	struct side second = { .async_evd = DAT_EVD_ASYNC_EXISTS };

	must(open_by_name(settings.ia_name, &second.async_evd, &second.ia));
	expect(second.async_evd == DAT_EVD_OUT_OF_SCOPE ||
	       second.async_evd == DAT_EVD_ASYNC_EXISTS || second.async_evd == s->async_evd);
	must(dat_pz_free(pz_new(&second)));
	must(dat_ia_close(second.ia, DAT_CLOSE_GRACEFUL_FLAG));
}

CASE(ia, query_without_async_evd, SIDE, ADVISED,
     "An IA that was opened with ASYNC_EXISTS reports the handle that its open gave back.")
{
	struct side second = { .async_evd = DAT_EVD_ASYNC_EXISTS };
	DAT_EVD_HANDLE reported = DAT_HANDLE_NULL;

	must(open_by_name(settings.ia_name, &second.async_evd, &second.ia));
	must(dat_ia_query(second.ia, &reported, 0, NULL, 0, NULL));
	expect_same(reported, second.async_evd);
	side_close(&second);
}

CASE(ia, async_evd_overflows, SIDE, ADVISED,
     "An asynchronous EVD that is given more than its length keeps what it had, in order, and the IA works on.",
     .needs = LOW_WATERMARK)
{
	DAT_SRQ_HANDLE srqs[] = { srq_new(s, 1), srq_new(s, 1), srq_new(s, 1) };
	DAT_EVD_PARAM param;

	must(dat_evd_query(s->async_evd, DAT_EVD_FIELD_ALL, &param));

	const size_t length = (size_t)param.evd_qlen;

	for (size_t i = 0; i < 2 * length; i++)
		must(dat_srq_set_lw(srqs[i % ARRAY_SIZE(srqs)], 1));
	for (size_t i = 0; i < length; i++)
		expect_async(s, srqs[i % ARRAY_SIZE(srqs)], DAT_SRQ_LOW_WATERMARK_EVENT);
	connect_to_self(s);
}

CASE(ia, given_async_evd_gone, SIDE, ADVISED,
     "An IA outlives the one whose asynchronous EVD it was given, and takes no EVD that is made later for that one.",
     .needs = LOW_WATERMARK)
{
	struct side second = open_with_same_evd(s);

	second.pz = pz_new(&second);

	DAT_SRQ_HANDLE srq = srq_new(&second, 1);

	side_close(s);
	/* Enough for a provider to use the memory of the EVD again. */
	for (int i = 0; i < 300; i++) {
		DAT_EVD_HANDLE evd = evd_new(&second, 1, DAT_EVD_SOFTWARE_FLAG);
		DAT_EVD_HANDLE reported;

		must(dat_ia_query(second.ia, &reported, 0, NULL, 0, NULL));
		expect(reported != evd);
		must(dat_srq_set_lw(srq, 1));
		expect_empty(evd);
		must(dat_evd_free(evd));
	}
	side_close(&second);
}

CASE(ia, async_length_ignored, SIDE, ADVISED,
     "An open that makes no asynchronous EVD ignores the length for one.")
{
	DAT_EVD_HANDLE given[] = { DAT_EVD_ASYNC_EXISTS, s->async_evd };
	DAT_IA_HANDLE ia;

	for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
		must(open_with_length(settings.ia_name, -1, &given[i], &ia));
		must(dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
	}
}

CASE(ia, async_evd_too_long, SIDE, ADVISED,
     "An open whose asynchronous EVD is too long fails, and leaves no thread and no descriptor.")
{
	const int descriptors = count_entries(DESCRIPTORS, NULL),
		  threads = count_entries(TASKS, NULL);
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	if (s->ia_attr.max_evd_qlen == INT32_MAX)
		role_skip("no length is above this IA's maximum");
	expect_status(open_with_length(settings.ia_name, INT32_MAX, &async_evd, &ia),
		      DAT_INSUFFICIENT_RESOURCES, DAT_INVALID_PARAMETER);
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= descriptors);
	expect_eventually(count_entries(TASKS, NULL) <= threads);
	connect_to_self(s);
}
