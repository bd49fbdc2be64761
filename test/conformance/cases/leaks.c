/* SPDX-License-Identifier: BSD-2-Clause */
/* The memory of a program that makes and frees the same things again and again. */
#include <malloc.h>

#include "test/conformance/cases/cases.h"

enum {
	/* More than a provider is likely to keep in stock. */
	ROUNDS = 300,
	BATCHES = 5,
	/* Less than the smallest block that malloc() gives. */
	BYTES_PER_ROUND = 12,
};

#define LONGEST_RUN ((uint64_t)10 * SECOND)

static int64_t heap_in_use(void)
{
#if !defined(__GLIBC__)
	role_skip("this C library does not say how much of its heap is in use");
#else
#if __GLIBC_PREREQ(2, 33)
	const struct mallinfo2 heap = mallinfo2();
#else
	const struct mallinfo heap = mallinfo();
#endif
	return (int64_t)heap.uordblks + (int64_t)heap.hblkhd;
#endif
}

/* A process may have only so many mappings, however small. */
static int64_t memory_in_use(void)
{
	return heap_in_use() + (int64_t)count_mappings(getpid(), "") * getpagesize();
}

static void cycle_object(struct side *s, DAT_HANDLE_TYPE type)
{
	must(object_free(object_new(s, type), type));
}

/* A provider may need memory to remember a reset. */
static void cycle_counted(struct side *s, DAT_HANDLE_TYPE type)
{
	DAT_HANDLE handle = object_new(s, type);

	if (feature_is_offered(s, COUNTERS))
		must(dat_ib_query_counters(handle, 0, &(DAT_UINT64){ 0 }, true));
	must(object_free(handle, type));
}

static void cycle_lmr(struct side *s, DAT_HANDLE_TYPE type)
{
	struct region region = { .bytes = s->buffer->bytes, .size = 64 };

	region_register(s, &region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	must(object_free(region.lmr, type));
}

/* Each handoff makes a request, with an EP of the provider's, and frees the former ones. */
static void cycle_request(struct side *s, DAT_HANDLE_TYPE type)
{
	static DAT_CR_HANDLE cr;
	static DAT_CONN_QUAL qualifiers[2];
	static unsigned turn;

	(void)type;
	if (!cr) {
		qualifiers[0] = free_qualifier(s);
		must(dat_psp_create(s->ia, qualifiers[0], s->cr_evd, DAT_PSP_PROVIDER_FLAG,
				    &s->psp));
		cr = request_provider_ep(s, s->ep);
		qualifiers[1] = s->contact.qualifier;
	}
	must(dat_cr_handoff(cr, qualifiers[turn++ % 2]));
	cr = next_request(s);
}

static void cycle_own_connection(struct side *s, DAT_HANDLE_TYPE type)
{
	s->ep = ep_new(s);

	DAT_EP_HANDLE other = connect_to_self(s);

	must(object_free(s->ep, type));
	expect_event(s->conn_evd, DAT_CONNECTION_EVENT_DISCONNECTED, DAT_CONNECTION_EVENT_BROKEN);
	must(object_free(other, type));
}

static const struct {
	struct row row;
	DAT_HANDLE_TYPE type;
	void (*cycle)(struct side *s, DAT_HANDLE_TYPE type);
} cycles[] = {
	{ ROW("ia"), DAT_HANDLE_TYPE_IA, cycle_counted },
	{ ROW("pz"), DAT_HANDLE_TYPE_PZ, cycle_object },
	{ ROW("lmr"), DAT_HANDLE_TYPE_LMR, cycle_lmr },
	{ ROW("rmr"), DAT_HANDLE_TYPE_RMR, cycle_object },
	{ ROW("evd"), DAT_HANDLE_TYPE_EVD, cycle_counted },
	{ ROW("cno"), DAT_HANDLE_TYPE_CNO, cycle_object },
	{ ROW("ep"), DAT_HANDLE_TYPE_EP, cycle_counted },
	{ ROW("srq"), DAT_HANDLE_TYPE_SRQ, cycle_object },
	{ ROW("psp"), DAT_HANDLE_TYPE_PSP, cycle_object },
	{ ROW("cr", .needs = PROVIDER_EPS), DAT_HANDLE_TYPE_CR, cycle_request },
	{ ROW("connection"), DAT_HANDLE_TYPE_EP, cycle_own_connection },
};

TABLE(handle, frees_return_memory, cycles, SIDE, ADVISED,
      "Making and freeing an object again and again does not make a software provider's heap or its mappings grow for ever.")
{
	const uint64_t end = now() + LONGEST_RUN;
	int64_t growth = INT64_MAX;

	need_software(s, "a device's libraries keep memory of their own");
	if (SANITIZED)
		role_skip("a sanitizer has a heap of its own");
	/* A stock is filled once, but a leak shows in every batch. */
	for (int batch = 0; batch < BATCHES && growth > (int64_t)ROUNDS * BYTES_PER_ROUND;
	     batch++) {
		const int64_t before = memory_in_use();

		for (int round = 0; round < ROUNDS; round++) {
			if (now() > end)
				role_skip("this host is too slow for that many rounds");
			row->cycle(s, row->type);
		}
		growth = memory_in_use() - before;
	}
	expect_le(growth, ROUNDS * BYTES_PER_ROUND);
}
