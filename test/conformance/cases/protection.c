/* SPDX-License-Identifier: BSD-2-Clause */
/* Keys, bounds, rights and protection zones, at the target and at the initiator. */
#include <fcntl.h>
#include <sys/mman.h>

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

struct flaw_row {
	struct row row;
	enum flaw flaw;
};

static const struct flaw_row remote_flaws[] = {
	{ ROW("freed_key", .cites = "lmr_free.remote_key"), FREED_KEY },
	{ ROW("before_start", .cites = "@.remote_range"), BEFORE_START },
	{ ROW("past_end", .cites = "@.remote_range"), PAST_END },
	{ ROW("no_right", .cites = "@.remote_right"), NO_RIGHT },
	{ ROW("other_pz", .cites = "@.remote_zone ep_create.zone"), OTHER_PZ },
};

static const struct flaw_row sink_flaws[] = {
	{ ROW("freed_key", .cites = "@.key lmr_free.local_key"), FREED_KEY },
	{ ROW("before_start", .cites = "@.outside"), BEFORE_START },
	{ ROW("past_end", .cites = "@.outside"), PAST_END },
	{ ROW("no_right", .cites = "@.right"), NO_RIGHT },
	{ ROW("other_pz", .cites = "@.zone ep_create.zone"), OTHER_PZ },
};

/* A provider may register more than was asked, so the bounds are those that it reports. */
static void spoil(struct region *region, enum flaw flaw)
{
	DAT_LMR_PARAM param;

	must(dat_lmr_query(region->lmr, DAT_LMR_FIELD_ALL, &param));
	if (flaw == FREED_KEY)
		must(dat_lmr_free(region->lmr));
	else if (flaw == BEFORE_START)
		region->bytes = (uint8_t *)(uintptr_t)param.registered_address - 1;
	else if (flaw == PAST_END)
		region->bytes =
			(uint8_t *)(uintptr_t)(param.registered_address + param.registered_size) -
			region->size + 1;
}

/* Gives SIZE bytes of the side's buffer that their key does not allow to be accessed with `right`.
 */
static struct region flawed_region(struct side *s, enum flaw flaw, DAT_MEM_PRIV_FLAGS right)
{
	struct region region = { .bytes = s->buffer->bytes + SPAN, .size = SIZE };
	DAT_MEM_PRIV_FLAGS rights = DAT_MEM_PRIV_ALL_FLAG;

	if (flaw == NO_RIGHT)
		rights = right == DAT_MEM_PRIV_LOCAL_WRITE_FLAG ? DAT_MEM_PRIV_READ_FLAG
								: rights & ~right;
	region_register(s, &region, flaw == OTHER_PZ ? pz_new(s) : s->pz, rights);
	spoil(&region, flaw);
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
	{ WRITE_ROW },
	{ READ_ROW },
	{ WRITE_IMMED_ROW },
};

MATRIX(protection, remote, remote_accesses, remote_flaws, CONNECTED, REQUIRED,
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

	if (column->flaw == PAST_END)
		pair_expect_refusal(s, row->op, SIZE, target.bytes + SIZE - 1, SIZE);
	else
		pair_expect_refusal(s, row->op, SIZE, s->buffer->bytes, BUFFER_SIZE);
	if (!s->active)
		expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_REMOTE_ACCESS,
			   CONNECTION_ERRORS);
	expect_quiet(s->conn_evd);
}

static const struct used_access {
	struct row row;
	enum op op;
	size_t size;
} used_accesses[] = {
	{ WRITE_ROW, 8 },
	{ READ_ROW, 8 },
	{ ROW("long_write", .page = "ep_post_rdma_write"), WRITE, 200 * KIB },
	{ ROW("long_read", .page = "ep_post_rdma_read"), READ, 200 * KIB },
};

MATRIX(protection, used_key, used_accesses, remote_flaws, CONNECTED, REQUIRED,
       "A key that has served a peer well is checked as closely as a new one.")
{
	const DAT_MEM_PRIV_FLAGS right =
		row->op == READ ? DAT_MEM_PRIV_REMOTE_READ_FLAG : DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
	const enum op allowed = column->flaw == NO_RIGHT ? WRITE + READ - row->op : row->op;
	const size_t end = row->size - 1;

	side_grow_buffer(s, row->size + 2 * (size_t)SPAN);

	struct region *whole = s->buffer,
		      target = { .bytes = whole->bytes + SPAN, .size = row->size };

	region_register(s, &target, s->pz,
			DAT_MEM_PRIV_ALL_FLAG &
				~(!s->active && column->flaw == NO_RIGHT ? right : 0));
	s->buffer = &target;
	pair_expose(s, &target);
	for (int round = 0; round < 3; round++)
		pair_transfer(s, allowed, .length = row->size);
	s->buffer = whole;
	if (column->flaw == OTHER_PZ) {
		s->pz = s->active ? s->pz : pz_new(s);
		s->ep = ep_new(s);
		pair_connect(s);
	}
	if (!s->active)
		spoil(&target, column->flaw);
	memset(whole->bytes, s->active, whole->size);
	expect_empty(s->recv_evd);
	pair_expose(s, &target);

	/* The bytes of the access that come first, or the one that is past the end. */
	const uint8_t *start = s->active ? whole->bytes : target.bytes;

	pair_expect_refusal(s, row->op, row->size, start + (column->flaw == PAST_END ? end : 0),
			    column->flaw == PAST_END || column->flaw == BEFORE_START ? 1 : 8);
}

#define LOCAL_VERDICTS \
	DAT_SUCCESS, DAT_PROTECTION_VIOLATION, DAT_PRIVILEGES_VIOLATION, DAT_INVALID_PARAMETER

static void check_local_access(struct side *s, enum op op, enum flaw flaw, DAT_COUNT segments)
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

		/* With two, the flaw is in the second. */
		const size_t first = segments > 1 ? SIZE / 2 : 0;
		DAT_LMR_TRIPLET iov[] = { segment(&region, 0, first),
					  segment(&region, first, SIZE - first) };

		posted = expect_status(try_post(s, op, .iov = &iov[2 - segments],
						.segments = segments, .length = SIZE),
				       LOCAL_VERDICTS);
	}
	posted |= peer_swap(s, posted) != 0;
	if (!posted)
		return;

	if (s->active)
		expect_end(s, op, 0, DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_LOCAL_LENGTH,
			   CONNECTION_ERRORS);
	else if (op == RECV)
		post(s, SEND, .length = SIZE);
	peer_sync(s);
	/* Before the closing event, which may never come, and after it. */
	for (int look = 0; look < 2; look++) {
		if (look)
			expect_closed(s);
		if (s->active && inbound)
			expect_protected(s, &region, flaw);
		else if (!s->active && !inbound)
			expect_blank(s->buffer->bytes + (flaw == PAST_END ? SIZE - 1 : 0), SIZE);
	}
}

static const struct request_kind local_writes[] = { { RECV_ROW }, { READ_ROW } };

static const struct flaw_row source_flaws[] = {
	{ ROW("freed_key", .cites = "@.key lmr_free.local_key"), FREED_KEY },
	{ ROW("past_end", .cites = "@.outside"), PAST_END },
	{ ROW("other_pz", .cites = "@.zone ep_create.zone"), OTHER_PZ },
};

#define LOCAL_RULE \
	"A local segment that its key does not allow fails the post, or fails the DTO and ends the connection."

MATRIX(protection, sink, local_writes, sink_flaws, CONNECTED, REQUIRED, LOCAL_RULE)
{
	check_local_access(s, row->op, column->flaw, 1);
}

MATRIX(protection, source, pushes, source_flaws, CONNECTED, REQUIRED, LOCAL_RULE)
{
	check_local_access(s, row->op, column->flaw, 1);
}

static const struct request_kind every_post[] = {
	{ RECV_ROW }, { SEND_ROW }, { WRITE_ROW }, { READ_ROW }
};

TABLE(protection, last_segment, every_post, CONNECTED, REQUIRED,
      "A segment that reaches past its LMR is caught also when good ones come before it.",
      .cites = "@.outside")
{
	need_at_least(row->op == READ ? s->ia_attr.max_iov_segments_per_rdma_read
				      : ep_attributes(s).max_rdma_write_iov,
		      2, "segments");
	check_local_access(s, row->op, PAST_END, 2);
}

TABLE(protection, shared_sink, sink_flaws, PAIR, OPTIONAL, LOCAL_RULE, .needs = SRQS,
      .page = "srq_post_recv")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, srq_new(s, 1));
	const struct region region = flawed_region(s, row->flaw, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	DAT_LMR_TRIPLET iov = segment(&region, 0, SIZE);
	const bool posted = expect_status(dat_srq_post_recv(srq, 1, &iov, (DAT_DTO_COOKIE){ 0 }),
					  LOCAL_VERDICTS);

	if (peer_swap(s, posted) && s->active) {
		memset(s->buffer->bytes, 0, SIZE);
		post(s, SEND, .length = SIZE);
	} else if (posted && !s->active) {
		expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_LOCAL_LENGTH,
			   CONNECTION_ERRORS);
		expect_protected(s, &region, row->flaw);
	}
}

static const struct flaw_row plain_flaws[] = {
	{ ROW("freed_key"), FREED_KEY }, { ROW("before_start"), BEFORE_START },
	{ ROW("past_end"), PAST_END },	 { ROW("no_right"), NO_RIGHT },
	{ ROW("other_pz"), OTHER_PZ },
};

TABLE(protection, shared_like_own, plain_flaws, SIDE, ADVISED,
      "A bad buffer gets the same answer from an SRQ as from an EP.", .needs = SRQS)
{
	const struct region region = flawed_region(s, row->flaw, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	DAT_LMR_TRIPLET iov = segment(&region, 0, SIZE);
	const DAT_RETURN of_ep = try_post(s, RECV, .iov = &iov, .segments = 1);

	expect_status(dat_srq_post_recv(srq_new(s, 1), 1, &iov, (DAT_DTO_COOKIE){ 0 }),
		      DAT_GET_TYPE(of_ep));
}

static const struct {
	struct row row;
	enum op op;
	DAT_MEM_PRIV_FLAGS rights;
} grants[] = { { ROW("write"), WRITE, DAT_MEM_PRIV_WRITE_FLAG },
	       { ROW("read"), READ, DAT_MEM_PRIV_READ_FLAG } };

TABLE(protection, granted, grants, CONNECTED, REQUIRED,
      "One remote right is enough for its own access, from the region's first byte to its last.",
      .cites = "lmr_create.remote_key")
{
	if (!s->active)
		s->buffer = region_new(s, SIZE + 1, s->pz, row->rights);
	pair_expose(s, s->buffer);
	pair_transfer(s, row->op, .length = SIZE + 1);
}

TABLE(lmr, read_only_source, transfers, CONNECTED, ADVISED,
      "A file that is mapped only for reading can be the source of a transfer.")
{
	static struct region file = { .size = BUFFER_SIZE };

	if (is_source(s, row->op)) {
		/* That is more likely to be on a disk than /tmp. */
		const int fd = open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

		file.bytes = map_file(with_size(fd, file.size), file.size);
		pattern_fill(file.bytes, file.size, 1);
		expect_eq(mprotect(file.bytes, file.size, PROT_READ), 0);
		region_register(s, &file, s->pz, DAT_MEM_PRIV_READ_FLAG);
		s->buffer = &file;
	}
	pair_expose(s, s->buffer);
	for (int round = 0; round < 3; round++)
		pair_run(s, row->op, .length = BUFFER_SIZE);
	expect_pattern(s->buffer->bytes, BUFFER_SIZE, 1);
}

CASE(protection, failure_stops_queue, CONNECTED, REQUIRED,
     "No request succeeds after one that failed.", .cites = "ep_disconnect.abrupt")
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

static const struct flaw_row key_flaws[] = { { ROW("freed_key"), FREED_KEY },
					     { ROW("past_end"), PAST_END },
					     { ROW("other_pz"), OTHER_PZ } };

MATRIX(protection, at_post, transfers, key_flaws, CONNECTED, ADVISED,
       "Software, which looks up each key itself, refuses a bad local segment at the post. The connection goes on.")
{
	static const DAT_RETURN_TYPE statuses[] = { [FREED_KEY] = DAT_PRIVILEGES_VIOLATION,
						    [PAST_END] = DAT_INVALID_PARAMETER,
						    [OTHER_PZ] = DAT_PROTECTION_VIOLATION };
	struct side flawed = *s;
	struct region region = flawed_region(s, column->flaw, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);

	pair_need_software(s, "an adapter checks keys later");
	flawed.buffer = &region;
	expect_status(try_post(&flawed, row->op, .length = SIZE), statuses[column->flaw]);
	pair_ping(s);
}

TABLE(protection, sink_with_remote_right, local_writes, CONNECTED, ADVISED,
      "A strict provider does not take an LMR's remote write right for its local one.")
{
	if (!pair_least(s, !feature_is_offered(s, LENIENCY)))
		role_skip("the provider does not claim to be strict");
	s->buffer =
		region_new(s, SIZE, s->pz, DAT_MEM_PRIV_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
	expect_status(try_post(s, row->op, .length = SIZE), DAT_PRIVILEGES_VIOLATION);
}

static const struct request_kind messages[] = { { RECV_ROW }, { SEND_ROW } };

TABLE(protection, wider_queue, messages, SIDE, ADVISED,
      "A strict provider checks the local rights of a post with more segments than the EP's other queue takes.")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	if (feature_is_offered(s, LENIENCY))
		role_skip("the provider does not claim to be strict");
	need_at_least(s->segments, 2, "segments");
	if (row->op == RECV)
		attr.max_request_iov = attr.max_rdma_read_iov = attr.max_rdma_write_iov = 1;
	else
		attr.max_recv_iov = 1;
	side_replace_ep(s, &attr);
	connect_to_self(s);

	const struct region *remote_only = region_new(s, 8, s->pz, REMOTE_RIGHTS);
	DAT_LMR_TRIPLET iov[] = { segment(s->buffer, 0, 8), segment(remote_only, 0, 8) };

	expect_status(try_post(s, row->op, .iov = iov, .segments = 2, .length = 16),
		      DAT_PRIVILEGES_VIOLATION);
}

CASE(protection, shared_sink_with_remote_right, SIDE, ADVISED,
     "A strict provider takes no buffer for an SRQ whose LMR has only the remote write right.",
     .needs = SRQS)
{
	if (feature_is_offered(s, LENIENCY))
		role_skip("the provider does not claim to be strict");
	s->buffer =
		region_new(s, SIZE, s->pz, DAT_MEM_PRIV_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
	s->segments = 1;
	expect_status(post_slot(s, srq_new(s, 1), 0), DAT_PRIVILEGES_VIOLATION);
}

enum {
	SHARERS = 3,
	SHARED_SIZE = 4096
};

static void use_each_key(struct side *s, enum op op, DAT_EP_HANDLE eps[SHARERS],
			 struct region *regions[SHARERS])
{
	for (size_t i = 0; i < (size_t)SHARERS * SHARERS; i++) {
		/* No two connections meet the keys in the same order. */
		struct region *region = regions[(i + i / SHARERS) % SHARERS];

		if (!region)
			continue;
		s->ep = eps[i / SHARERS];
		s->buffer = region;
		pair_expose(s, region);
		use_key(s, op, 3);
	}
}

static const struct {
	struct row row;
	size_t index;
} victims[] = { { ROW("first"), 0 }, { ROW("last"), SHARERS - 1 } };

MATRIX(protection, freed_among_used, accesses, victims, PAIR, REQUIRED,
       "Of several keys that several connections have used, one that is freed is refused on each, and the others work on.",
       .cites = "lmr_free.remote_key")
{
	struct region *const own = s->buffer, *regions[SHARERS];
	DAT_EP_HANDLE eps[SHARERS];

	for (size_t i = 0; i < SHARERS; i++) {
		regions[i] = region_new(s, SHARED_SIZE, s->pz, DAT_MEM_PRIV_ALL_FLAG);
		eps[i] = s->ep = ep_new(s);
		pair_connect(s);
	}
	use_each_key(s, row->op, eps, regions);

	struct region *const freed = regions[column->index];

	regions[column->index] = NULL;
	if (!s->active)
		must(dat_lmr_free(freed->lmr));
	use_each_key(s, row->op, eps, regions);
	s->buffer = own;
	pair_expose(s, freed);
	memset(s->active ? own->bytes : freed->bytes, s->active, 8);
	for (size_t i = 0; i < SHARERS; i++) {
		s->ep = eps[i];
		pair_expect_refusal(s, row->op, 8, s->active ? own->bytes : freed->bytes, 8);
	}
}
