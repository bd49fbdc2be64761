/* SPDX-License-Identifier: BSD-2-Clause */
/* A peer whose process is stopped for a while. */
#include <sys/syscall.h>
#include <sys/uio.h>

#include "test/conformance/cases/cases.h"
#include "test/conformance/fixture/trap.h"

#define PIECE (400 * KIB)
/* Longer than a provider is likely to wait on its own account. */
#define LONG_PAUSE (2200 * MILLISECOND)

static const struct {
	struct row row;
	size_t uses;
} histories[] = { { ROW("first_use"), 0 }, { ROW("used_before"), 3 } };

MATRIX(pause, only_delays, transfers, histories, CONNECTED, RELIED_ON,
       "Megabytes for a peer that is stopped all arrive once it goes on.", .cites = "any-program")
{
	const size_t count = (size_t)at_most(12, s->depth);

	side_grow_buffer(s, count * PIECE);
	pair_expose(s, s->buffer);
	use_key(s, row->op, column->uses);
	if (is_source(s, row->op))
		pattern_fill(s->buffer->bytes, count * PIECE, 1);
	if (!s->active && row->op == SEND)
		post_many(s, RECV, count, PIECE);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post_many(s, row->op, count, PIECE);
		usleep(row->op == WRITE && !column->uses ? LONG_PAUSE : QUIET_TIME);
		end_pause(s);
	}
	if (s->active || row->op == SEND)
		expect_many_done(s, s->active ? row->op : RECV, count, PIECE);
	pair_run(s, SEND);
	expect_pattern(s->buffer->bytes, count * PIECE, 1);
	expect_empty(s->conn_evd);
	peer_sync(s);
}

CASE(pause, burst, CONNECTED, RELIED_ON,
     "Writes and reads that all arrive at once are served in order, as many reads as the EPs allow.",
     .cites = "any-program")
{
	const size_t length = 100, count = s->depth;

	if (s->active)
		pattern_fill(s->buffer->bytes, count * length, 1);
	pair_pause(s, !s->active, GOES_ON);
	/* Each third request reads what the one before it wrote, into its own slot. */
	for (size_t i = 0; s->active && i < count; i++) {
		DAT_LMR_TRIPLET local = segment(s->buffer, i * length, length);
		const bool reads = i % 3 == 2;

		post(s, reads ? READ : WRITE, .iov = &local, .segments = 1, .length = length,
		     .offset = (i - reads) * length, .cookie = i);
	}
	if (s->active)
		end_pause(s);
	for (size_t i = 0; s->active && i < count; i++) {
		expect_done(s, i % 3 == 2 ? READ : WRITE, i, length);
		if (i % 3 == 2)
			expect_bytes(s->buffer->bytes + i * length,
				     s->buffer->bytes + (i - 1) * length, length);
	}
	pair_run(s, SEND);
}

CASE(network, stopped_past_disconnect, CONNECTED, ADVISED,
     "Sends that completed before a disconnect reach a receiver that stays stopped for longer than the peer timeout.",
     .needs = LATE_RECEIVE | WRITE_PLACED)
{
	const uint32_t time = past_peer_timeout(s);
	const size_t length = 4 * KIB;

	if (!s->active)
		post(s, RECV, .length = length);
	pair_pause(s, !s->active, GOES_ON);
	if (!s->active) {
		CHECK(receive_sent(s, length, true));
		return;
	}

	const uint64_t count = send_until_blocked(s, length, 0);

	side_leave(s, EXIT_BY_DISCONNECT);
	usleep(time);
	end_pause(s);
	peer_tell(s, count);
	expect_closed(s);
}

static void leave_stopped_receiver(struct side *s, enum exit_kind how, bool has_backlog)
{
	const size_t length = 4 * KIB;

	if (!s->active)
		post(s, RECV, .length = length);
	if (!s->active && has_backlog)
		post(s, SEND, .offset = length, .length = 8);
	if (has_backlog)
		usleep(QUIET_TIME);
	pair_pause(s, !s->active, GOES_ON_WHEN_ALONE);
	if (s->active) {
		peer_tell(s, send_until_blocked(s, length, 0));
		side_leave(s, how);
		/* One sender outstays its provider's patience, and the others cut it short. */
		if (how == EXIT_BY_EP_FREE)
			usleep(LONG_PAUSE);
		role_exit();
	}
	/* This would reset a socket that is closed. A process that is killed cannot prevent that.
	 */
	if (how != EXIT_BY_KILL)
		post(s, SEND, .offset = length, .length = 8);
	CHECK(receive_sent(s, length, true));
}

TABLE(pause, sender_leaves, exits, CONNECTED, RELIED_ON,
      "Sends that have completed reach a receiver that was stopped while their sender left.",
      .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	leave_stopped_receiver(s, row->kind, false);
}

TABLE(pause, sender_leaves_backlog, whole_exits, CONNECTED, ADVISED,
      "Sends that have completed reach a stopped receiver, also if their sender leaves a message of that receiver unreceived.",
      .needs = LATE_RECEIVE | WRITE_PLACED)
{
	leave_stopped_receiver(s, row->kind, true);
}

static const struct exit_row calls[] = { { ROW("disconnect"), EXIT_BY_DISCONNECT },
					 { ROW("ep_free"), EXIT_BY_EP_FREE },
					 { ROW("ia_close"), EXIT_BY_IA_CLOSE } };

static const struct {
	struct row row;
	bool is_unreceived;
} replies[] = { { ROW("nothing_lost"), false }, { ROW("reply_lost"), true } };

MATRIX(pause, sender_outstays, calls, replies, CONNECTED, ADVISED,
       "A sender leaves with its buffers full, and its process lives on. A receiver that was stopped for a moment gets each send that completed, and BROKEN only if one of its own was lost.",
       .needs = LATE_RECEIVE | WRITE_PLACED)
{
	const size_t length = 60 * KIB;

	if (!s->active && column->is_unreceived)
		post(s, SEND, .offset = length, .length = 8);
	peer_sync(s);
	if (s->active) {
		usleep(QUIET_TIME);

		const uint64_t count = send_until_blocked(s, length, 0);

		side_leave(s, row->kind);
		peer_tell(s, count);
		return;
	}
	stop_self(6 * (uint64_t)QUIET_TIME, SIGCONT);
	CHECK(receive_sent(s, length, false));

	const bool is_broken = ends_broken(s);

	expect_eq(is_broken, column->is_unreceived && count_successes(s, SEND, 1));
}

static const struct {
	struct row row;
	bool drains;
} stances[] = { { ROW("connected"), false }, { ROW("draining"), true } };

MATRIX(pause, then_killed, transfers, stances, CONNECTED, ADVISED,
       "If a stopped peer is killed, a request that it has not carried out fails, or the connection is BROKEN. One that fails makes it so.",
       .needs = IP_ADDRESSES | LATE_RECEIVE | WRITE_PLACED)
{
	const size_t count = 3;
	const bool are_devices = pair_least(s, !fabric_is(s, "software"));

	pair_pause(s, !s->active, DIES);
	post_many(s, row->op, count, 100);
	/* The kernel's disconnect for the dead peer would flush what a device has not yet done. */
	if (are_devices && row->op != SEND)
		expect_eventually(ep_status_of(s->ep).request_idle);
	if (column->drains)
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	end_pause(s);
	/* No receive was posted, and a device does the rest by itself. */
	if (!ends_broken(s))
		expect_eq(count_successes(s, row->op, count), row->op == SEND ? 0 : count);
	else
		expect_many_ended(s, row->op, count);
}

CASE(pause, then_reset, CONNECTED, ADVISED,
     "Over TCP, a graceful disconnect with nothing to wait for gives BROKEN if a stopped peer is killed: its reset may have dropped sends that had completed.")
{
	if (!pair_is_software_on_tcp(s))
		role_skip("the connection is no software provider's TCP socket");
	pair_pause(s, !s->active, DIES);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	usleep(QUIET_TIME);
	end_pause(s);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

static const struct {
	struct row row;
	size_t length;
} messages[] = { { ROW("small"), 100 }, { ROW("large"), 256 * KIB } };

MATRIX(pause, receiver_takes_and_leaves, calls, messages, CONNECTED, ADVISED,
       "A software receiver that takes a message and leaves while its sender is stopped gives that send its success.")
{
	if (!pair_least(s, confirms_at_close(s)))
		role_skip("an adapter's last acknowledgement may be lost");
	prepare_long(s, s->active);
	if (s->active) {
		usleep(QUIET_TIME);
		post(s, SEND, .length = column->length);
		pair_pause(s, true, GOES_ON);
		if (peer_hear(s)) {
			expect_done(s, SEND, 0, column->length);
			expect_disconnected(s);
		}
		return;
	}

	DAT_EVENT event;

	post(s, RECV, .length = column->length);
	stop_self(3 * (uint64_t)QUIET_TIME, SIGCONT);
	await_pause(s);

	/* The rest of it may need its sender. */
	const bool has_message = dat_evd_wait(s->recv_evd, 2 * QUIET_TIME, 1, &event,
					      &(DAT_COUNT){ 0 }) == DAT_SUCCESS;

	if (has_message)
		expect_pattern(s->buffer->bytes, column->length, 1);
	expect_empty(s->conn_evd);
	side_leave(s, row->kind);
	end_pause(s);
	peer_tell(s, has_message);
}

static void release_under_stopped_peer(struct side *s, enum release_kind release)
{
	await_pause(s);

	/* Nothing can take a mapping away from a process. */
	const bool is_released = expect_status(try_release(s, s->buffer, release), DAT_SUCCESS,
					       settings.mapped ? DAT_INVALID_STATE : DAT_SUCCESS);

	if (!is_released) {
		must(dat_ep_free(ep_new(s)));
		end_pause(s);
		expect_eventually(try_release(s, s->buffer, release) == DAT_SUCCESS);
	}
	region_wipe(s->buffer);
	if (is_released)
		end_pause(s);
}

static void transfer_until_refused(const struct side *s, enum op op)
{
	pause_prepare(s, GOES_ON);
	stop_after(3 * (uint64_t)MILLISECOND);
	/* The stop may interrupt a wait. */
	collect_by_polling(true);
	post_until_closed(s, op);
}

MATRIX(pause, target_lets_go, accesses, release_calls, CONNECTED, ADVISED,
       "A peer that is stopped in the middle of its transfers holds up no free or close, and reaches none of the memory afterwards.")
{
	side_grow_buffer(s, MIB);
	pattern_fill(s->buffer->bytes, MIB, 1);
	pair_expose(s, s->buffer);
	use_key(s, row->op, 3);
	if (s->active)
		transfer_until_refused(s, row->op);
	else
		release_under_stopped_peer(s, column->kind);
	peer_sync(s);
	if (s->active)
		expect(!region_has_wiped_part(s->buffer));
	else
		expect(region_is_wiped(s->buffer));
}

CASE(pause, outlived_connection_goes, CONNECTED, ADVISED,
     "A connection that has ended under a peer that was stopped within a copy holds no descriptor once that peer goes on.")
{
	static struct region region;

	if (!pair_shares_memory(s))
		role_skip("only software in shared memory copies from one process to another");
	region.size = 4 * (size_t)getpagesize();
	region.bytes = s->active ? map_fresh(region.size)
				 : map_file(memory_file(region.size), region.size);
	pattern_fill(region.bytes, region.size, 1);
	region_register(s, &region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	s->buffer = &region;
	pair_expose(s, &region);
	use_key(s, WRITE, 3);

	const int before = count_entries(DESCRIPTORS, NULL);

	if (s->active) {
		collect_by_polling(true);
		trap_and_stop(s, GOES_ON);
		post(s, WRITE, .length = region.size);
		trap_finish();
	} else {
		await_pause(s);
		side_leave(s, EXIT_BY_DISCONNECT);
		end_pause(s);
	}
	expect_closed(s);
	if (!s->active)
		expect_eventually(count_entries(DESCRIPTORS, NULL) < before);
	peer_sync(s);
}

/* For both roles. Gives the number that succeed. */
static size_t read_at_once(const struct side *s, size_t count)
{
	pair_pause(s, !s->active, GOES_ON);
	if (!s->active)
		return peer_hear(s);
	post_many(s, READ, count, 8);
	end_pause(s);

	const size_t successes = count_successes(s, READ, count);

	peer_tell(s, successes);
	return successes;
}

CASE(read, beyond_depth, PAIR, ADVISED,
     "A strict provider serves max_rdma_read_in reads at once. Software refuses one more, unless it has lowered the requester's limit to that.")
{
	const DAT_COUNT depth = 2;
	DAT_EP_PARAM param = { .ep_attr = ep_attributes(s) };

	if (peer_swap(s, feature_is_offered(s, LENIENCY)) || feature_is_offered(s, LENIENCY))
		role_skip("the provider does not claim to be strict");
	need_at_least(param.ep_attr.max_rdma_read_out, (size_t)depth + 1, "reads at once");
	if (!s->active)
		param.ep_attr.max_rdma_read_in = depth;
	side_replace_ep(s, &param.ep_attr);
	pair_connect(s);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_eq(read_at_once(s, (size_t)depth), depth);
	/* An adapter is not stopped with its process, so it may never have them all at once. */
	if (!pair_least(s, fabric_is(s, "software")))
		return;

	const size_t successes = read_at_once(s, (size_t)depth + 1);

	if (s->active)
		expect_eq(successes == (size_t)depth + 1, param.ep_attr.max_rdma_read_out <= depth);
}

/* For both roles. Software has no other way into a stopped process's private memory. */
static void need_cross_memory_calls(const struct side *s)
{
	const long peer = (long)peer_swap(s, (uint64_t)getpid());
	const struct iovec own = { &(char){ 0 }, 1 };
	const struct iovec other = { (void *)(uintptr_t)s->remote.virtual_address, 1 };

	if (fabric_is(s, "software") &&
	    syscall(SYS_process_vm_readv, peer, &own, 1UL, &other, 1UL, 0UL) != 1)
		role_skip("this host forbids cross-memory calls");
}

/* For both roles: the passive one stops, once it is idle and its key has been in use. */
static void stop_idle_target(const struct side *s)
{
	need_one_sided(s);
	if (!serves_reads_unseen(s))
		role_skip("a strict software provider has to count each read");
	need_cross_memory_calls(s);
	use_key(s, READ, 3);
	if (!s->active)
		usleep(SECOND);
	pair_pause(s, !s->active, GOES_ON);
}

CASE(lmr, read_while_stopped, CONNECTED, ADVISED,
     "Reads of any memory, with a key that has been in use, complete while its idle owner is stopped.",
     .needs = SCATTERED_READ)
{
	static const size_t lengths[] = { 5, 8, 9, 5000, BUFFER_SIZE - 3 };

	pattern_fill(s->buffer->bytes + 3, BUFFER_SIZE - 3, s->active);
	stop_idle_target(s);
	for (size_t i = 0; s->active && i < ARRAY_SIZE(lengths); i++) {
		/* The longest has two segments. */
		DAT_LMR_TRIPLET parts[] = { segment(s->buffer, 3, 5000),
					    segment(s->buffer, 5003, lengths[i] - 5000) };

		memset(s->buffer->bytes, BLANK, BUFFER_SIZE);
		post(s, READ, .offset = 3, .length = lengths[i],
		     .iov = lengths[i] > 5000 ? parts : NULL, .segments = 2);
		expect_done(s, READ, 0, lengths[i]);
		expect_pattern(s->buffer->bytes + 3, lengths[i], false);
		expect_blank(s->buffer->bytes + 3 + lengths[i], BUFFER_SIZE - 3 - lengths[i]);
	}
	if (s->active)
		end_pause(s);
}

CASE(lmr, long_read_while_stopped, CONNECTED, ADVISED,
     "A read of 4 MiB, the most that software copies by one call, completes while the memory's idle owner is stopped.")
{
	const size_t length = 4 * MIB;

	side_grow_buffer(s, length);
	pair_expose(s, s->buffer);
	pattern_fill(s->buffer->bytes, length, s->active);
	stop_idle_target(s);
	if (!s->active)
		return;
	post(s, READ, .length = length);
	expect_done(s, READ, 0, length);
	expect_pattern(s->buffer->bytes, length, false);
	end_pause(s);
}
