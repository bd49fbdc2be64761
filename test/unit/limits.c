// SPDX-License-Identifier: BSD-2-Clause
/* An IA's limits on objects. The real ones would take gigabytes to reach, so these lower them. */
#include "dapl/core/ia.h"
#include "test/unit/rig.h"

enum {
	ROOM = 3
};

static struct rig rig;

static struct ia *open_ia(void)
{
	rig_open(&rig, "lo");
	return ((struct object *)rig.pz)->ia;
}

static DAT_RETURN make_lmr(DAT_HANDLE *out)
{
	return dat_lmr_create(rig.ia, DAT_MEM_TYPE_VIRTUAL,
			      (DAT_REGION_DESCRIPTION){ .for_va = rig.memory }, 8, rig.pz,
			      EVERY_RIGHT, DAT_VA_TYPE_VA, out, NULL, NULL, NULL, NULL);
}

static DAT_RETURN make_rmr(DAT_HANDLE *out)
{
	return dat_rmr_create(rig.pz, out);
}

static DAT_RETURN make_evd(DAT_HANDLE *out)
{
	return dat_evd_create(rig.ia, 1, DAT_HANDLE_NULL, DAT_EVD_SOFTWARE_FLAG, out);
}

static DAT_RETURN make_ep(DAT_HANDLE *out)
{
	return dat_ep_create(rig.ia, rig.pz, rig.completions, rig.completions, rig.connections,
			     NULL, out);
}

static DAT_RETURN make_srq(DAT_HANDLE *out)
{
	return dat_srq_create(rig.ia, rig.pz, &(DAT_SRQ_ATTR){ 1, 1, DAT_SRQ_LW_DEFAULT }, out);
}

/* Neither a refusal nor an object that has been freed may take up room. */
static void expect_room(DAT_RETURN (*make)(DAT_HANDLE *), DAT_RETURN (*release)(DAT_HANDLE))
{
	DAT_HANDLE made[ROOM], excess = DAT_HANDLE_NULL;

	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < ROOM; i++)
			MUST(make(&made[i]));
		CU_ASSERT_EQUAL(DAT_GET_TYPE(make(&excess)), DAT_INSUFFICIENT_RESOURCES);
		CU_ASSERT_PTR_NULL(excess);
		for (size_t i = 0; i < ROOM; i++)
			MUST(release(made[i]));
	}
}

TEST(limits, lmrs)
{
	/* The rig has one. */
	open_ia()->attr.max_lmrs = 1 + ROOM;
	expect_room(make_lmr, dat_lmr_free);
}

TEST(limits, rmrs)
{
	open_ia()->attr.max_rmrs = ROOM;
	expect_room(make_rmr, dat_rmr_free);
}

TEST(limits, evds)
{
	/* The rig has three, and the IA its asynchronous one. */
	open_ia()->attr.max_evds = 4 + ROOM;
	expect_room(make_evd, dat_evd_free);
}

TEST(limits, eps)
{
	open_ia()->attr.max_eps = ROOM;
	expect_room(make_ep, dat_ep_free);
}

TEST(limits, srqs)
{
	open_ia()->attr.max_srqs = ROOM;
	expect_room(make_srq, dat_srq_free);
}

TEST(limits, no_ep_for_request)
{
	DAT_PSP_HANDLE psp;

	open_ia()->attr.max_eps = 1;
	MUST(dat_psp_create_any(rig.ia, &rig.port, rig.requests, DAT_PSP_PROVIDER_FLAG, &psp));
	connect_to_port(rig_new_ep(&rig), rig.port);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	CU_ASSERT(is_empty(rig.requests));
}
