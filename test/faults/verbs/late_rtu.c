// SPDX-License-Identifier: BSD-2-Clause
/* The last message of rdma_cm's handshake, the RTU, is overtaken by data. */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <sched.h>

#include "test/faults/verbs/imitate.h"

/* The kernel goes on resending a reply for a minute. */
#define NOT_HELD_UP (20 * SECOND)

static struct side far;
static bool withholds_rtu;
static struct rdma_cm_id *_Atomic withheld;

/* Ahead of librdmacm's, which sends the RTU. */
int rdma_establish(struct rdma_cm_id *id)
{
	__typeof__(&rdma_establish) next =
		dlsym(dlopen("librdmacm.so.1", RTLD_NOW), "rdma_establish");

	if (!withholds_rtu)
		return next(id);
	withheld = id;
	return 0;
}

static const struct {
	struct row row;
	unsigned lateness;
} rtus[] = { { ROW("slightly"), 0 }, { ROW("very"), 200 * MILLISECOND } };

TABLE(roce, late_rtu, rtus, NONE, RELIED_ON,
      "A server that disconnects ahead of the RTU tells its client, and goes on serving.")
{
	DAT_EVENT event;

	imitate(s, "", "");
	open_far_end(s, &far);
	withholds_rtu = true;
	post(&far, RECV, .length = 8);
	start_connect(s, s->ep);
	must(dat_cr_accept(next_request(&far), far.ep, 0, NULL));
	expect_established(s);
	post(s, SEND, .length = 8);
	expect_done(s, SEND, 0, 8);
	expect_done(&far, RECV, 0, 8);

	/* So that the kernel's workers, which would often win the race, cannot run in between. */
	expect_eq(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), 0);
	must(dat_ep_disconnect(far.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_eq(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }), 0);
	usleep(row->lateness);
	withholds_rtu = false;
	expect_eq(rdma_establish(withheld), 0);
	expect_closed(s);
	while (dat_evd_dequeue(far.conn_evd, &event) == DAT_SUCCESS)
		;

	const uint64_t start = now();

	must(dat_ep_reset(s->ep));
	must(dat_ep_reset(far.ep));
	connect_ends(s, &far);
	side_close(&far);
	expect_le(now() - start, NOT_HELD_UP);
}
