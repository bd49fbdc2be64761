// SPDX-License-Identifier: BSD-2-Clause
/* The rendezvous, with each step of the sender's at each point of the receiver's. */
#include <errno.h>

#include "test/unit/interrupt.h"
#include "test/unit/pair.h"

enum {
	LENGTH = RENDEZVOUS_MIN + 4099,
	BODY = LENGTH - TAIL_SIZE,
};

static struct rendezvous *rendezvous;

static void begin_send(uint32_t receive_split)
{
	pair_connect();
	memset(far.rig.memory, 0, LENGTH);
	/* So that a copy that goes too far shows. */
	near.rig.memory[LENGTH] = 1;
	rendezvous = &near.channel->own->rendezvous;
	POST(&far, OP_RECEIVE, LENGTH + 1, .split = receive_split);
	POST(&near, OP_SEND, LENGTH);
	REQUIRE(channel_in_rendezvous(near.channel));
}

static void open_pair(void)
{
	need_cross_memory();
	pair_open_unconnected();
}

static void expect_delivery(void)
{
	pair_settle();
	CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS);
	CU_ASSERT(side_completion(&far) == DAT_DTO_SUCCESS);
	CU_ASSERT(pair_agrees(0, LENGTH) && side_is_blank(&far, LENGTH, LENGTH));
	CU_ASSERT(!near.channel->own->copying && !far.channel->own->copying);
}

static int fail(void)
{
	return EFAULT;
}

static int forbid(void)
{
	return EPERM;
}

static int stay_away(void)
{
	CU_ASSERT(far.channel->own->copying == near.rig.key);
	return 0;
}

static int check_push(void)
{
	CU_ASSERT(near.channel->own->copying == far.rig.key);
	CU_ASSERT(rendezvous->state == RENDEZVOUS_PUSHING);
	return 0;
}

/* The receiver may have gone to sleep on a push that was under way. */
static int push(void)
{
	side_bells(&far);
	far.channel->own->interest = INTEREST_INPUT;
	interrupt_call(SYS_process_vm_writev, check_push);
	side_step(&near);
	CU_ASSERT(rendezvous->state == RENDEZVOUS_PUSHED && side_bells(&far) == 1);
	CU_ASSERT(side_is_blank(&far, BODY, TAIL_SIZE));
	return 0;
}

static int push_in_vain(void)
{
	interrupt_call(SYS_process_vm_writev, fail);
	side_step(&near);
	return 0;
}

static int push_while_pull_fails(void)
{
	push();
	return EFAULT;
}

static int fail_second_pull(void)
{
	interrupt_call(SYS_process_vm_readv, fail);
	return 0;
}

static int poll_without_calls(void)
{
	near.channel->may_copy = false;
	side_step(&near);
	CU_ASSERT(rendezvous->state == RENDEZVOUS_INVITED);
	return 0;
}

/* The sender's free has lost patience, so what is being read may be anything by now. */
static int withdraw(void)
{
	rendezvous->key = 0;
	side_step(&near);
	CU_ASSERT(rendezvous->state != RENDEZVOUS_PUSHED);
	return 0;
}

TEST(shm_rendezvous, message_arrives_whatever_happens_during_the_first_pull)
{
	static const struct {
		int (*step)(void);
		uint32_t receive_split;
		enum rendezvous_state result;
	} rows[] = {
		{ stay_away, 0, RENDEZVOUS_TAKEN },
		{ stay_away, 100, RENDEZVOUS_TAKEN },
		{ stay_away, BODY + 1, RENDEZVOUS_TAKEN },
		{ push, 0, RENDEZVOUS_TAKEN },
		{ push_in_vain, 0, RENDEZVOUS_TAKEN },
		{ push_while_pull_fails, 0, RENDEZVOUS_TAKEN },
		{ poll_without_calls, 0, RENDEZVOUS_TAKEN },
		{ fail, 0, RENDEZVOUS_TAKEN },
		{ fail, 100, RENDEZVOUS_DECLINED },
		{ fail_second_pull, 0, RENDEZVOUS_DECLINED },
		{ forbid, 100, RENDEZVOUS_DECLINED },
		{ withdraw, 0, RENDEZVOUS_DECLINED },
		{ withdraw, 100, RENDEZVOUS_DECLINED },
	};

	open_pair();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		begin_send(rows[i].receive_split);
		interrupt_call(SYS_process_vm_readv, rows[i].step);
		side_arm(&near, ARM_FOR_SLEEP);
		side_step(&far);
		CU_ASSERT(interrupts_are_done() && rendezvous->state == rows[i].result);
		CU_ASSERT(side_bells(&near) == 1);
		CU_ASSERT(near.channel->peer->takes_rendezvous == (rows[i].step != forbid));
		expect_delivery();
		CU_ASSERT(!near.channel->declined && !far.channel->pulled);
	}
}

static int begin_push(void)
{
	rendezvous->state = RENDEZVOUS_PUSHING;
	return 0;
}

TEST(shm_rendezvous, receiver_waits_for_a_push_that_has_begun)
{
	open_pair();
	begin_send(0);
	interrupt_call(SYS_process_vm_readv, begin_push);
	side_step(&far);
	/* Even one that can no longer copy must not hand the buffer back. */
	for (int may_copy = 0; may_copy < 2; may_copy++) {
		far.channel->may_copy = may_copy;
		CU_ASSERT(!side_step(&far) && rendezvous->state == RENDEZVOUS_PUSHING);
	}
	CU_ASSERT(side_completion(&far) == NO_COMPLETION && side_is_blank(&far, BODY, TAIL_SIZE));
	rendezvous->state = RENDEZVOUS_INVITED;
	push();
	expect_delivery();
}

static int try_late_push(void)
{
	side_step(&near);
	CU_ASSERT(rendezvous->state == RENDEZVOUS_NOT_PUSHED);
	return 0;
}

static int await_second_pull(void)
{
	interrupt_call(SYS_process_vm_readv, try_late_push);
	return 0;
}

TEST(shm_rendezvous, invitation_ends_with_the_first_pull)
{
	open_pair();
	begin_send(0);
	interrupt_call(SYS_process_vm_readv, await_second_pull);
	expect_delivery();
	CU_ASSERT(interrupts_are_done());
}

TEST(shm_rendezvous, source_that_is_withdrawn_is_not_read)
{
	open_pair();
	begin_send(0);
	rendezvous->key = 0;
	side_step(&far);
	CU_ASSERT(rendezvous->state == RENDEZVOUS_DECLINED && side_is_blank(&far, 0, LENGTH));
}

TEST(shm_rendezvous, close_withdraws_the_source)
{
	open_pair();
	begin_send(0);
	MUST(dat_ep_free(near.rig.ep));
	side_step(&far);
	CU_ASSERT(side_completion(&far) == NO_COMPLETION && side_is_blank(&far, 0, LENGTH));
}

TEST(shm_rendezvous, free_of_the_source_spares_a_send_that_was_taken)
{
	open_pair();
	begin_send(0);
	side_step(&far);
	MUST(dat_lmr_free(near.lmr));
	expect_delivery();
}

TEST(shm_rendezvous, free_of_another_key_spares_the_send)
{
	open_pair();
	begin_send(0);
	expect_delivery();

	DAT_LMR_HANDLE former = near.lmr;

	side_register(&near, SIDE_MEMORY, EVERY_RIGHT);
	POST(&far, OP_RECEIVE, LENGTH);
	POST(&near, OP_SEND, LENGTH);
	MUST(dat_lmr_free(former));
	/* Nor does the result of the first count for the second. */
	CU_ASSERT(!side_step(&near) && side_completion(&near) == NO_COMPLETION);
	expect_delivery();
}

TEST(shm_rendezvous, free_of_the_source_fails_that_request_and_no_other)
{
	static const struct transfer rows[] = { { OP_SEND, .length = LENGTH },
						{ OP_SEND, .length = COPY_MAX + LENGTH },
						{ OP_WRITE_IMMEDIATE, .length = LENGTH } };

	open_pair();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		pair_connect();
		side_register(&near, SIDE_MEMORY, EVERY_RIGHT);
		side_post(&near, rows[i]);
		POST(&near, OP_SEND);
		MUST(dat_lmr_free(near.lmr));
		CU_ASSERT(!far.channel->peer->rendezvous.key);
		expect_next(near.rig.connections, DAT_CONNECTION_EVENT_BROKEN);
		MUST(dat_ep_reset(near.rig.ep));
		CU_ASSERT(side_completion(&near) == DAT_DTO_ERR_LOCAL_PROTECTION);
		CU_ASSERT(side_completion(&near) == DAT_DTO_ERR_FLUSHED);
	}
}

TEST(shm_rendezvous, free_of_the_source_of_a_response_fails_the_read)
{
	open_pair();
	pair_connect();
	POST(&near, OP_READ, LENGTH);
	side_step(&far);
	REQUIRE(channel_in_rendezvous(far.channel));
	MUST(dat_lmr_free(far.lmr));
	expect_next(far.rig.connections, DAT_CONNECTION_EVENT_BROKEN);
	MUST(dat_ep_free(far.rig.ep));
	side_wake(&near);
	CU_ASSERT(next_completion(&near.rig).status == DAT_DTO_ERR_REMOTE_ACCESS);
	CU_ASSERT(side_is_blank(&near, 0, LENGTH));
}

TEST(shm_rendezvous, send_completes_before_the_answer_to_it_arrives)
{
	open_pair();
	pair_connect();
	POST(&far, OP_RECEIVE, LENGTH);
	POST(&near, OP_RECEIVE, 1);
	POST(&near, OP_SEND, LENGTH);
	side_step(&far);
	POST(&far, OP_SEND, 1);
	side_step(&near);
	CU_ASSERT(next_completion(&near.rig).transfered_length == LENGTH);
	CU_ASSERT(next_completion(&near.rig).transfered_length == 1);
}

/* The sender may ask for the receipt as soon as it sees the result. */
TEST(shm_rendezvous, receipt_is_there_with_the_result)
{
	const struct fragment fragment = { VERB_SEND, true, .length = LENGTH };
	struct descriptor descriptor;

	open_pair();
	begin_send(0);
	memcpy(&descriptor, far.channel->in_cells->body, sizeof(descriptor));

	SIDE_SCOPE(&far);

	CU_ASSERT(rendezvous_take(far.channel, &fragment, &descriptor));
	far.channel->got.cell++;
	CU_ASSERT(rendezvous->state == RENDEZVOUS_TAKEN);
	CU_ASSERT(near.channel->peer->acted == flow_cost(&fragment));
}

TEST(shm_rendezvous, descriptor_that_is_too_short_is_declined)
{
	const struct descriptor descriptor = { .length = TAIL_SIZE - 1 };

	open_pair();
	begin_send(0);
	memcpy(near.channel->out_cells->body, &descriptor, sizeof(descriptor));
	side_step(&far);
	CU_ASSERT(rendezvous->state == RENDEZVOUS_DECLINED);
}

TEST(shm_rendezvous, ring_takes_over_without_a_receive_or_with_a_source_in_parts)
{
	open_pair();
	for (uint32_t split = 0; split < 2; split++) {
		pair_connect();
		POST(&near, OP_SEND, LENGTH, .split = split);
		pair_settle();
		CU_ASSERT(near.channel->put.cell > LENGTH / CHUNK);
		POST(&far, OP_RECEIVE, LENGTH);
		expect_delivery();
	}
}

TEST(shm_rendezvous, descriptor_waits_for_a_cell)
{
	open_pair();
	pair_connect();
	for (uint32_t i = 0; i < CELLS; i++)
		POST(&near, OP_WRITE, 1, 2 * LENGTH + i, QUIET);
	POST(&far, OP_RECEIVE, LENGTH);
	POST(&near, OP_SEND, LENGTH);
	expect_delivery();
	CU_ASSERT(pair_agrees(2UL * LENGTH, CELLS));
}

TEST(shm_rendezvous, end_with_rings_only_neither_copies_nor_grants)
{
	static const enum op ops[] = { OP_WRITE, OP_WRITE, OP_READ, OP_READ };

	open_pair();
	far.sia->options.shared_memory = SHM_RINGS_ONLY;
	pair_connect();
	for (size_t i = 0; i < 2 * ARRAY_SIZE(ops); i++) {
		struct side *side = i % 2 ? &far : &near;
		const uint32_t cells = near.channel->put.cell;

		side_arm(&near, ARM_FOR_SLEEP);
		side_arm(&far, ARM_FOR_SLEEP);
		POST(side, ops[i / 2], LENGTH);
		pair_settle();
		CU_ASSERT(side_completion(side) == DAT_DTO_SUCCESS && pair_agrees(0, LENGTH));
		CU_ASSERT(side == &far || near.channel->put.cell != cells);
	}
	CU_ASSERT(!near.channel->own->rendezvous.key && !far.channel->own->reach[0].iov_len);
	CU_ASSERT(grant_slot(far.channel->own, far.rig.key) == GRANTS);
}
