// SPDX-License-Identifier: BSD-2-Clause
/* The registry passes on a call whose IA another thread closes a moment later. */
#include "dapl/core/api.h"
#include "test/unit/scripted.h"

TEST(closed_ia, is_named_before_any_other_argument)
{
	scripted_open(DAT_SERVICE_TYPE_RC);

	DAT_IA_HANDLE ia = scripted.ia;

	MUST(dat_ia_close(scripted.rig.ia, DAT_CLOSE_ABRUPT_FLAG));

	const DAT_RETURN answers[] = {
		ia_query(ia, NULL, 0, NULL, 0, NULL),
		ia_ha_related(ia, NULL, NULL),
		pz_create(ia, NULL),
		lmr_create(ia, 0, (DAT_REGION_DESCRIPTION){ 0 }, 0, NULL, 0, 0, NULL, NULL, NULL,
			   NULL, NULL),
		lmr_sync(ia, NULL, 1),
		evd_create(ia, 0, NULL, 0, NULL),
		cno_create(ia, DAT_OS_WAIT_PROXY_AGENT_NULL, NULL),
		cno_fd_create(ia, NULL, NULL),
		psp_create(ia, 0, NULL, 0, NULL),
		psp_create_any(ia, NULL, NULL, 0, NULL),
		rsp_create(ia, 0, NULL, NULL, NULL),
		csp_create(ia, NULL, NULL, NULL, NULL),
		ep_create(ia, NULL, NULL, NULL, NULL, NULL, NULL),
		ep_create_with_srq(ia, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
		srq_create(ia, NULL, NULL, NULL),
		ia_close(ia, DAT_CLOSE_ABRUPT_FLAG),
	};

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		CU_ASSERT_EQUAL(answers[i], BAD_HANDLE(IA));
}
