/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory that its owner gives up, while a peer on this host copies it or still could. */
#include <fcntl.h>
#include <sched.h>

#include "test/conformance/cases/cases.h"
#include "test/conformance/fixture/trap.h"

/* For so long the software provider waits for a peer that is not stopped. */
#define COPY_PATIENCE (2 * SECOND)

static void need_shared_memory(const struct side *s)
{
	if (!pair_shares_memory(s))
		role_skip("only software in shared memory copies from one process to another");
}

/* For both roles: gives each a new buffer, whose key the active one has used. */
static void use_memory(struct side *s, struct region *region, size_t size, bool is_file)
{
	*region = (struct region){ .size = size };
	region->bytes = is_file ? map_file(memory_file(size), size) : map_fresh(size);
	pattern_fill(region->bytes, size, 1);
	region_register(s, region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	s->buffer = region;
	pair_expose(s, region);
	use_key(s, WRITE, 3);
}

/* For both roles: the passive one has a file, which its peer may map. */
static void use_target_file(struct side *s, struct region *region)
{
	use_memory(s, region, 4 * (size_t)getpagesize(), !s->active);
	/* A stop may interrupt a wait. */
	collect_by_polling(true);
}

/* A peer copies private memory by itself only once the target has fallen idle. */
static void await_idleness(void)
{
	usleep(QUIET_TIME);
}

/* Gives whether the transfer succeeded. */
static bool stop_in_transfer(const struct side *s, enum op op, enum pause_end end)
{
	trap_and_stop(s, end);
	post(s, op, .length = s->buffer->size);
	trap_finish();
	return expect_end(s, op, 0, TRANSFER_ENDS);
}

/* Gives whether it could. */
static bool release_and_reuse(struct side *s, enum release_kind kind)
{
	if (!expect_status(try_release(s, s->buffer, kind), DAT_SUCCESS, DAT_INVALID_STATE))
		return false;
	region_wipe(s->buffer);
	return true;
}

/* For both roles, once the transfer has ended. */
static void expect_reuse_unnoticed(const struct side *s, bool is_released)
{
	if (peer_swap(s, is_released))
		expect(!region_has_wiped_part(s->buffer));
	else
		expect(!is_released || region_is_wiped(s->buffer));
}

static const struct stop {
	struct row row;
	enum op op;
	enum pause_end end;
	bool disconnects;
} stops[] = {
	{ ROW("write"), WRITE, GOES_ON, false },
	{ ROW("read"), READ, GOES_ON, false },
	{ ROW("disconnected"), WRITE, GOES_ON, true },
	{ ROW("killed"), WRITE, DIES, false },
};

/* Gives whether the call succeeded under the stopped peer. */
static bool release_beside_others(struct side *s, const struct stop *stop, enum release_kind kind,
				  const struct region *other)
{
	await_pause(s);
	if (stop->disconnects)
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	must(dat_lmr_free(other->lmr));
	must(dat_ep_free(ep_new(s)));

	const bool is_released = release_and_reuse(s, kind);

	end_pause(s);
	return is_released;
}

MATRIX(pause, within_copy, stops, release_calls, CONNECTED, ADVISED,
       "Under a peer that is stopped within a copy, a free or a close keeps it from the memory, or is refused until it goes on or dies. Other LMRs and EPs can be freed.")
{
	static struct region other, region;
	bool is_released = false;

	need_shared_memory(s);
	use_target_file(s, &other);
	use_target_file(s, &region);
	if (s->active)
		stop_in_transfer(s, row->op, row->end);
	else
		is_released = release_beside_others(s, row, column->kind, &other);
	if (row->end == GOES_ON)
		expect_reuse_unnoticed(s, is_released);
	if (!s->active && !is_released)
		expect_eventually(try_release(s, s->buffer, column->kind) == DAT_SUCCESS);
	if (row->end == GOES_ON)
		peer_sync(s);
}

static const struct release_row refusable[] = { { ROW("lmr_free"), RELEASE_LMR },
						{ ROW("ep_free"), RELEASE_EP },
						{ ROW("ia_close"), RELEASE_IA } };

/* For both roles. Gives whether the call was refused, which must not harm the write. */
static bool is_refused_by_write(struct side *s, enum release_kind kind)
{
	bool is_released = false, is_whole = true;

	if (s->active) {
		is_whole = stop_in_transfer(s, WRITE, GOES_ON);
	} else {
		await_pause(s);
		is_released = release_and_reuse(s, kind);
		end_pause(s);
	}
	expect_reuse_unnoticed(s, is_released);

	const bool is_refused = pair_least(s, !is_released);

	expect(is_whole || !is_refused);
	return is_refused;
}

TABLE(pause, after_refusal, refusable, CONNECTED, ADVISED,
      "A free or a close that a stopped peer's copy has refused leaves the key working. That peer cannot refuse the free of the EP, or the close, with a later copy.")
{
	static struct region region;

	need_shared_memory(s);
	use_target_file(s, &region);
	if (!is_refused_by_write(s, row->kind))
		role_skip("the peer does not map this memory");
	for (int round = 0; round < 3; round++)
		pair_transfer(s, WRITE, .offset = 100, .length = 100);
	expect(!is_refused_by_write(s, row->kind) || row->kind == RELEASE_LMR);
}

MATRIX(pause, before_copy, accesses, release_calls, CONNECTED, ADVISED,
       "A peer that is stopped just before a cross-memory call holds up no free or close, and that call then reaches none of the memory.")
{
	static struct region region;

	need_shared_memory(s);
	use_memory(s, &region, 4 * KIB, false);
	await_idleness();
	if (s->active) {
		collect_by_polling(true);
		stop_before_call(s);
		post(s, row->op, .length = region.size);
		stop_unless_called();
		expect_end(s, row->op, 0, TRANSFER_ENDS);
	} else {
		await_pause(s);
		expect(release_and_reuse(s, column->kind));
		end_pause(s);
	}
	expect_reuse_unnoticed(s, !s->active);
}

TABLE(pause, source_reused, release_calls, CONNECTED, ADVISED,
      "After a free or a close that ends a long send, a receiver that was stopped gets nothing of what its source is then used for.")
{
	static struct region region;
	bool is_released = false;

	need_shared_memory(s);
	use_memory(s, &region, 512 * KIB, false);
	if (!s->active)
		post(s, RECV, .length = region.size);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post(s, SEND, .length = region.size);
		is_released = release_and_reuse(s, row->kind);
		end_pause(s);
	} else {
		expect_end(s, RECV, 0, TRANSFER_ENDS);
	}
	expect_reuse_unnoticed(s, is_released);
}

#define BRIEFLY (2 * QUIET_TIME)
#define PAST_PATIENCE (COPY_PATIENCE + 500 * MILLISECOND)
#define UNTIL_REFUSED (2 * COPY_PATIENCE)

/* The source of a send is given up, and the target of the others. */
static const struct blockage {
	struct row row;
	enum op op;
	enum release_kind release;
	uint32_t longest;
	bool is_file;
} blockages[] = {
	{ ROW("send"), SEND, RELEASE_LMR, BRIEFLY, false },
	{ ROW("write"), WRITE, RELEASE_LMR, BRIEFLY, false },
	{ ROW("read"), READ, RELEASE_LMR, BRIEFLY, false },
	{ ROW("write_to_file"), WRITE, RELEASE_LMR, BRIEFLY, true },
	{ ROW("ia_close"), WRITE, RELEASE_IA, BRIEFLY, false },
	{ ROW("long_write"), WRITE, RELEASE_LMR, UNTIL_REFUSED, false },
	{ ROW("long_ia_close"), READ, RELEASE_IA, PAST_PATIENCE, false },
};

/* Gives whether it could. */
static bool release_under_blocked_peer(struct side *s, const struct blockage *blockage)
{
	if (blockage->op == SEND)
		post(s, SEND, .length = s->buffer->size);
	await_pause(s);

	const uint64_t start = now();
	const bool is_released = release_and_reuse(s, blockage->release);

	if (!is_released) {
		expect_eq(blockage->release, RELEASE_LMR);
		expect_ge(now() - start, COPY_PATIENCE);
	}
	end_pause(s);
	return is_released;
}

TABLE(failure, released_under_page_fault, blockages, CONNECTED, ADVISED,
      "A free or a close waits for a peer that a page fault holds within a copy, and none of that reaches the memory afterwards. Only a free gives up, after 2 s.")
{
	static struct region region;
	const bool releases = s->active == (row->op == SEND);
	const enum op op = s->active ? row->op : RECV;
	const bool must_give_up = row->longest == UNTIL_REFUSED;
	/* The receiver fetches only a long message. The target would help with a long access. */
	const size_t size = row->op == SEND ? 512 * KIB : (size_t)getpagesize() + 32 * KIB;
	bool is_released = false;

	need_shared_memory(s);
	use_memory(s, &region, size, releases && row->is_file);
	if (op == RECV && !releases)
		post(s, RECV, .length = region.size);
	await_idleness();
	if (!releases)
		trap_for(s, must_give_up ? scaled(row->longest) : row->longest);
	peer_sync(s);
	if (releases) {
		is_released = release_under_blocked_peer(s, row);
	} else {
		if (op != RECV)
			post(s, op, .length = region.size);
		expect_end(s, op, 0, TRANSFER_ENDS);
		expect(trap_finish() || !must_give_up);
	}
	expect_reuse_unnoticed(s, is_released);
	if (releases && !is_released)
		must(dat_lmr_free(region.lmr));
	peer_sync(s);
}

struct heir {
	const struct side *side;
	int lifeline[2];
};

/* Tells the other role of its parent's death, and then whether the memory has changed. */
static int outlive(void *argument)
{
	const struct heir *heir = argument;
	const struct side *s = heir->side;
	const uint8_t before = s->buffer->bytes[0];
	uint64_t word = 0;

	close(heir->lifeline[1]);
	if (read(heir->lifeline[0], &word, 1) == 0) {
		send(s->link, &word, sizeof(word), MSG_NOSIGNAL);
		recv(s->link, &word, sizeof(word), MSG_WAITALL);
		word = s->buffer->bytes[0] != before;
		send(s->link, &word, sizeof(word), MSG_NOSIGNAL);
	}
	return 0;
}

/* Unlike fork(), clone() is not noticed. So the child keeps the sockets, and no event is raised. */
static noreturn void die_unnoticed(const struct side *s)
{
	const size_t stack_size = MIB;
	struct heir heir = { .side = s };

	expect_eq(pipe2(heir.lifeline, O_CLOEXEC), 0);
	expect(clone(outlive, map_fresh(stack_size) + stack_size, SIGCHLD, &heir) > 0);
	role_kill_self();
}

CASE(lmr, dies_with_owner, CONNECTED, ADVISED,
     "A file outlives the process that has registered it, but its key does not, even before the peer has heard of the death.")
{
	static struct region region;

	if (SANITIZED)
		role_skip("a sanitizer does not follow a child of clone()");
	if (has_two_ends())
		role_skip("between two ends, the children of a side end with it");
	need_shared_memory(s);
	use_target_file(s, &region);
	if (!s->active)
		die_unnoticed(s);
	peer_hear(s);
	region.bytes[0] ^= 0xff;
	post(s, WRITE, .length = 8);

	const bool has_changed = peer_swap(s, 0);

	expect(!has_changed);
	expect_end(s, WRITE, 0, CONNECTION_ERRORS);
	expect_closed(s);
}

static const struct {
	struct row row;
	bool is_file;
} memories[] = { { ROW("private"), false }, { ROW("file"), true } };

MATRIX(lmr, freed_for_all_peers, memories, accesses, CONNECTED, RELIED_ON,
       "An LMR that has been in use on several connections, among others, is refused on each of them once it is freed.",
       .cites = "any-program")
{
	static struct region regions[3];
	const struct region *freed = &regions[1];
	DAT_EP_HANDLE eps[3] = { s->ep };

	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		use_memory(s, &regions[i], 4 * KIB, row->is_file && !s->active);
	for (size_t i = 1; i < ARRAY_SIZE(eps); i++) {
		eps[i] = s->ep = ep_new(s);
		pair_connect(s);
		for (size_t j = 0; j < ARRAY_SIZE(regions); j++) {
			pair_expose(s, &regions[(i + j) % ARRAY_SIZE(regions)]);
			use_key(s, column->op, 3);
		}
	}
	pair_expose(s, freed);
	if (!s->active) {
		must(dat_lmr_free(freed->lmr));
		region_wipe(freed);
	}
	await_idleness();
	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		s->ep = eps[i];
		pair_expect_refusal(s, column->op, 100, s->active ? s->buffer->bytes : freed->bytes,
				    100);
	}
}

static const struct {
	struct row row;
	size_t length;
} lengths[] = { { ROW("1m"), MIB }, { ROW("5m"), 5 * MIB } };

MATRIX(failure, names_freed_source, pushes, lengths, CONNECTED, ADVISED,
       "Between software providers, if the source of a long request for a stopped peer is freed, that request has LOCAL_PROTECTION, and not its neighbours.")
{
	pair_need_software(s, "an adapter is not stopped with its process");
	need_depth(s, 3);

	DAT_LMR_TRIPLET spared = segment(s->buffer, 0, 8);

	side_grow_buffer(s, column->length);
	pair_expose(s, s->buffer);
	if (!s->active)
		post(s, RECV, .length = column->length);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post(s, WRITE, .iov = &spared, .segments = 1, .length = 8);
		post(s, row->op, .length = column->length, .cookie = 1);
		post(s, WRITE, .iov = &spared, .segments = 1, .length = 8, .cookie = 2);
		must(dat_lmr_free(s->buffer->lmr));
		end_pause(s);
		expect_end(s, WRITE, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_FLUSHED);
		/* Its provider may have taken all of it already. */
		if (expect_end(s, row->op, 1, DAT_DTO_SUCCESS, DAT_DTO_ERR_LOCAL_PROTECTION))
			expect_done(s, WRITE, 2, 8);
		else
			expect_flushed(s, WRITE, 2);
	}
	peer_sync(s);
}
