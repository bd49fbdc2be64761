/* SPDX-License-Identifier: BSD-2-Clause */
/* Keys, bounds, rights and protection zones, at the target and at the initiator. */
#include "test/conformance/cases/cases.h"

/* Too long for any provider to send inline, which would bypass the local key. */
enum {
	SIZE = 8192,
	SPAN = 3 * SIZE
};

enum flaw {
	FREED_KEY,
	BEFORE_START,
	PAST_END,
	NO_RIGHT,
	OTHER_PZ
};

static const struct flaw_row {
	struct row row;
	enum flaw flaw;
} flaws[] = {
	{ ROW("freed_key"), FREED_KEY }, { ROW("before_start"), BEFORE_START },
	{ ROW("past_end"), PAST_END },	 { ROW("no_right"), NO_RIGHT },
	{ ROW("other_pz"), OTHER_PZ },
};

/*
 * Gives SIZE bytes of the side's buffer that their key does not allow to be accessed with `right`.
 * A provider may register more than was asked, so the bounds are those that it reports.
 */
static struct region flawed_region(struct side *s, enum flaw flaw, DAT_MEM_PRIV_FLAGS right)
{
	struct region region = { .bytes = s->buffer->bytes + SPAN, .size = SIZE };
	DAT_MEM_PRIV_FLAGS rights = DAT_MEM_PRIV_ALL_FLAG;
	DAT_LMR_PARAM param;

	if (flaw == NO_RIGHT)
		rights = right == DAT_MEM_PRIV_LOCAL_WRITE_FLAG ? DAT_MEM_PRIV_READ_FLAG
								: rights & ~right;
	region_register(s, &region, flaw == OTHER_PZ ? pz_new(s) : s->pz, rights);
	must(dat_lmr_query(region.lmr, DAT_LMR_FIELD_ALL, &param));
	if (flaw == FREED_KEY)
		must(dat_lmr_free(region.lmr));
	else if (flaw == BEFORE_START)
		region.bytes = (uint8_t *)(uintptr_t)param.registered_address - 1;
	else if (flaw == PAST_END)
		region.bytes =
			(uint8_t *)(uintptr_t)(param.registered_address + param.registered_size) -
			SIZE + 1;
	return region;
}

/* What is inside the bounds may have been written before the overrun was seen. */
static void expect_protected(const struct side *s, const struct region *region, enum flaw flaw)
{
	if (flaw == PAST_END)
		expect_blank(region->bytes + SIZE - 1, SIZE);
	else
		expect_blank(s->buffer->bytes, BUFFER_SIZE);
}

static const struct request_kind remote_accesses[] = {
	{ ROW("write"), WRITE },
	{ ROW("read"), READ },
	{ ROW("write_immed", .needs = IMMEDIATE_DATA), WRITE_IMMED },
};

MATRIX(protection, remote, remote_accesses, flaws, CONNECTED, REQUIRED,
       "An access that the target's key does not allow moves no protected byte, and ends the connection.")
{
	struct region target = *s->buffer;

	if (is_source(s, row->op))
		memset(s->buffer->bytes, 0, BUFFER_SIZE);
	if (!s->active) {
		target = flawed_region(s, column->flaw,
				       row->op == READ ? DAT_MEM_PRIV_REMOTE_READ_FLAG
						       : DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
		post(s, RECV, .length = 1);
	}
	pair_expose(s, &target);

	pair_expect_refusal(s, row->op, SIZE);
	if (!s->active)
		expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_REMOTE_ACCESS,
			   CONNECTION_ERRORS);
	expect_quiet(s->conn_evd);
	if (!is_source(s, row->op))
		expect_protected(s, &target, column->flaw);
}

static void check_local_access(struct side *s, enum op op, enum flaw flaw)
{
	bool inbound = op == RECV || op == READ, posted = false;
	struct region region = *s->buffer;

	if (s->active != inbound)
		memset(s->buffer->bytes, 0, BUFFER_SIZE);
	if (!s->active && op == SEND)
		post(s, RECV, .length = SIZE);
	peer_sync(s);
	if (s->active) {
		region = flawed_region(s, flaw, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);

		DAT_LMR_TRIPLET iov = segment(&region, 0, SIZE);

		posted = expect_status(try_post(s, op, .iov = &iov, .segments = 1, .length = SIZE),
				       DAT_SUCCESS, DAT_PROTECTION_VIOLATION,
				       DAT_PRIVILEGES_VIOLATION, DAT_INVALID_PARAMETER);
	}
	posted |= peer_swap(s, posted) != 0;
	if (!posted)
		return;

	if (s->active)
		expect_end(s, op, 0, DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_LOCAL_LENGTH,
			   CONNECTION_ERRORS);
	else if (op == RECV)
		post(s, SEND, .length = SIZE);
	expect_closed(s);
	if (s->active && inbound)
		expect_protected(s, &region, flaw);
	else if (!s->active && !inbound)
		expect_blank(s->buffer->bytes + (flaw == PAST_END ? SIZE - 1 : 0), SIZE);
}

static const struct request_kind local_writes[] = { { ROW("recv"), RECV }, { ROW("read"), READ } };
static const struct request_kind local_reads[] = { { ROW("send"), SEND }, { ROW("write"), WRITE } };

/* Devices do not enforce the local read right. */
static const struct flaw_row source_flaws[] = {
	{ ROW("freed_key"), FREED_KEY },
	{ ROW("past_end"), PAST_END },
	{ ROW("other_pz"), OTHER_PZ },
};

#define LOCAL_RULE \
	"A local segment that its key does not allow fails the post, or fails the DTO and ends the connection."

MATRIX(protection, sink, local_writes, flaws, CONNECTED, REQUIRED, LOCAL_RULE)
{
	check_local_access(s, row->op, column->flaw);
}

MATRIX(protection, source, local_reads, source_flaws, CONNECTED, REQUIRED, LOCAL_RULE)
{
	check_local_access(s, row->op, column->flaw);
}

static const struct {
	struct row row;
	enum op op;
	DAT_MEM_PRIV_FLAGS rights;
} grants[] = { { ROW("write"), WRITE, DAT_MEM_PRIV_WRITE_FLAG },
	       { ROW("read"), READ, DAT_MEM_PRIV_READ_FLAG } };

TABLE(protection, granted, grants, CONNECTED, REQUIRED,
      "One remote right is enough for its own access, from the region's first byte to its last.")
{
	if (!s->active)
		s->buffer = region_new(s, SIZE + 1, s->pz, row->rights);
	pair_expose(s, s->buffer);
	pair_transfer(s, row->op, .length = SIZE + 1);
}

CASE(protection, failure_stops_queue, CONNECTED, REQUIRED,
     "No request succeeds after one that failed.")
{
	DAT_RMR_TRIPLET outside = s->remote;

	if (!s->active)
		return;
	outside.virtual_address += 2 * MIB;
	post(s, READ, .length = BUFFER_SIZE, .remote = &outside);
	post(s, READ, .length = 8, .cookie = 1);
	expect_end(s, READ, 0, DAT_DTO_ERR_REMOTE_ACCESS, CONNECTION_ERRORS);
	expect_end(s, READ, 1, CONNECTION_ERRORS);
	expect_closed(s);
	expect_blank(s->buffer->bytes, BUFFER_SIZE);
}
