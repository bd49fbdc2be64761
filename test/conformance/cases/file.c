/* SPDX-License-Identifier: BSD-2-Clause */
/* Mapped files, of which a touch past the end raises SIGBUS. */
#include <sys/mman.h>

#include "dat/common/compat.h"
#include "test/conformance/cases/cases.h"

#define KEPT (64 * KIB)

static const struct {
	struct row row;
	size_t size;
	bool is_cut_later;
} files[] = {
	{ ROW("small"), 128 * KIB, false },
	{ ROW("large"), MIB, false },
	{ ROW("truncated"), MIB, true },
};

static const struct request_kind accesses[] = { { WRITE_ROW }, { READ_ROW } };

static void offer_short_file(const struct side *s, struct region *region, bool is_cut_later)
{
	const int fd = memfd_create("short", MFD_CLOEXEC);

	expect_eq(ftruncate(fd, (off_t)(is_cut_later ? region->size : KEPT)), 0);
	region->bytes = mmap(NULL, region->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	expect(region->bytes != MAP_FAILED);
	if (dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL,
			   (DAT_REGION_DESCRIPTION){ .for_va = region->bytes }, region->size, s->pz,
			   DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &region->lmr,
			   &region->lmr_context, &region->rmr_context, NULL, NULL) != DAT_SUCCESS) {
		expect(!is_cut_later);
		region->size = 0;
	}
	expect_eq(ftruncate(fd, KEPT), 0);
	close(fd);
}

MATRIX(lmr, past_end_of_file, files, accesses, CONNECTED, RELIED_ON,
       "Memory past the end of its file fails the registration or the transfer, or is pinned. Nobody dies.",
       .cites = "any-program")
{
	struct region region = { .size = row->size };

	if (!s->active)
		offer_short_file(s, &region, row->is_cut_later);
	pair_expose(s, &region);
	if (s->active && s->remote.segment_length) {
		s->remote.virtual_address += KEPT;
		post(s, column->op, .length = 8);
		post(s, READ, .offset = 8, .length = 8, .cookie = 1);
		for (uint64_t i = 0; i < 2; i++)
			expect_end(s, READ, i, DAT_DTO_SUCCESS, DAT_DTO_ERR_REMOTE_ACCESS,
				   CONNECTION_ERRORS);
	}
	expect_eq(peer_swap(s, true), true);
}
