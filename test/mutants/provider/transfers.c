// SPDX-License-Identifier: BSD-2-Clause
/* Faults in posts, in the data that they move, and in their completions. */
#include <unistd.h>

#include "test/mutants/provider/mutant.h"

#define DONE event_data.dto_completion_event_data
#define MUTANT_DONE(name, field, value) \
	MUTANT_FIELD(name, DAT_DTO_COMPLETION_EVENT, DONE.field, value)

MUTANT_DONE(transfer_cookie_has_32_bits, user_cookie.as_64, (uint32_t)event->DONE.user_cookie.as_64)
MUTANT_DONE(transfer_length_has_24_bits, transfered_length,
	    event->DONE.transfered_length & 0xffffff)
MUTANT_DONE(transfer_read_has_no_length, transfered_length,
	    event->DONE.operation == DAT_DTO_RDMA_READ ? 0 : event->DONE.transfered_length)
MUTANT_DONE(transfer_flush_omits_operation, operation,
	    event->DONE.status ? DAT_DTO_SEND : event->DONE.operation)
MUTANT_DONE(recv_overrun_is_a_flush, status,
	    event->DONE.status == DAT_DTO_ERR_LOCAL_LENGTH ? DAT_DTO_ERR_FLUSHED
							   : event->DONE.status)
MUTANT_DONE(invalidate_omits_the_key, rmr_context, 0)
MUTANT_FIELD(evd_completion_omits_its_evd, DAT_DTO_COMPLETION_EVENT, evd_handle, DAT_HANDLE_NULL)
MUTANT_FIELD(rmr_bind_omits_cookie, DAT_RMR_BIND_COMPLETION_EVENT,
	     event_data.rmr_completion_event_data.user_cookie.as_64, 0)
MUTANT_FIELD(atomic_is_a_plain_completion, DAT_IB_DTO_EVENT, event_number, DAT_DTO_COMPLETION_EVENT)

MUTANT_EVENT(write_immed_is_byte_swapped)
{
	DAT_IB_EXTENSION_EVENT_DATA *extension = (void *)event->event_extension_data;

	if ((unsigned)event->event_number == DAT_IB_DTO_EVENT)
		extension->val.immed.data = __builtin_bswap32(extension->val.immed.data);
	return true;
}

MUTANT_EVENT(disconnect_flushes_no_receives)
{
	return event->event_number != DAT_DTO_COMPLETION_EVENT ||
	       event->DONE.status != DAT_DTO_ERR_FLUSHED ||
	       event->DONE.operation != DAT_DTO_RECEIVE;
}

/* The pause lets the target see it. */
MUTANT_POST(transfer_last_byte_first)
{
	const DAT_LMR_TRIPLET whole = post->iov[0];

	if (post->op == DAT_DTO_RDMA_WRITE && post->count == 1 && whole.segment_length > 1) {
		struct post last = *post;

		last.iov[0].virtual_address += whole.segment_length - 1;
		last.remote.virtual_address += whole.segment_length - 1;
		last.iov[0].segment_length = 1;
		last.flags = DAT_COMPLETION_SUPPRESS_FLAG;
		post_really(&last);
		usleep(20000);
	}
	return post_really(post);
}

/* Whenever two completions are there, the second comes out first. */
MUTANT_CALL(transfer_completions_reordered, evd_wait, DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout,
	    DAT_COUNT threshold, DAT_EVENT *event, DAT_COUNT *more)
{
	static _Thread_local DAT_EVENT kept;

	if (kept.evd_handle == evd) {
		*event = kept;
		kept.evd_handle = DAT_HANDLE_NULL;
		return DAT_SUCCESS;
	}

	const DAT_RETURN status = real.evd_wait_func(evd, timeout, threshold, event, more);

	if (status == DAT_SUCCESS && *more && !kept.evd_handle &&
	    event->event_number == DAT_DTO_COMPLETION_EVENT) {
		kept = *event;
		real.evd_dequeue_func(evd, event);
	}
	return status;
}

#define MUTANT_FLAG(name, flag)                               \
	MUTANT_POST(name)                                     \
	{                                                     \
		post->flags &= ~DAT_COMPLETION_##flag##_FLAG; \
		return post_really(post);                     \
	}

MUTANT_FLAG(flags_suppress_ignored, SUPPRESS)
MUTANT_FLAG(flags_solicited_ignored, SOLICITED_WAIT)
MUTANT_FLAG(flags_unsignalled_ignored, UNSIGNALLED)
MUTANT_FLAG(flags_fence_ignored, BARRIER_FENCE)

static uint8_t *memory_of(const DAT_LMR_TRIPLET *segment)
{
	return (uint8_t *)(uintptr_t)segment->virtual_address;
}

/* The transfer takes place and reports its length, but with one byte wrong. */
static DAT_RETURN post_with_flaw(struct post *post, bool flawed, size_t at)
{
	if (flawed && post->count == 1 && at < post->iov[0].segment_length)
		memory_of(post->iov)[at] ^= 1;

	const DAT_RETURN status = post_really(post);

	if (flawed && post->count == 1 && at < post->iov[0].segment_length)
		memory_of(post->iov)[at] ^= 1;
	return status;
}

MUTANT_POST(transfer_inline_limit_off_by_one)
{
	return post_with_flaw(post, post->op == DAT_DTO_SEND && post->iov[0].segment_length == 221,
			      220);
}

MUTANT_POST(transfer_fragment_boundary_wrong)
{
	return post_with_flaw(
		post, post->op == DAT_DTO_RDMA_WRITE && post->iov[0].segment_length == 8193, 8192);
}

MUTANT_POST(transfer_unaligned_source_wrong)
{
	return post_with_flaw(
		post, post->op == DAT_DTO_SEND && post->iov[0].virtual_address % 16 == 7, 0);
}

MUTANT_POST(transfer_large_read_cut_short)
{
	post->remote.segment_length = MIN(post->remote.segment_length, 32U << 20);
	return post_really(post);
}

MUTANT_POST(transfer_segments_swapped)
{
	if (post->op == DAT_DTO_SEND && post->count > 2) {
		const DAT_LMR_TRIPLET second = post->iov[1];

		post->iov[1] = post->iov[2];
		post->iov[2] = second;
	}
	return post_really(post);
}

MUTANT_POST(transfer_empty_segment_ends_the_vector)
{
	for (DAT_COUNT i = 1; i < post->count; i++)
		if (!post->iov[i].segment_length)
			post->count = i;
	return post_really(post);
}

MUTANT_POST(recv_is_one_byte_longer)
{
	if (post->op == DAT_DTO_RECEIVE && post->iov[0].segment_length < 1000 && post->count == 1)
		post->iov[0].segment_length++;
	return post_really(post);
}

MUTANT_POST(read_ignores_remote_length)
{
	post->remote.segment_length = 0;
	return post_really(post);
}

MUTANT_POST(write_address_is_rounded)
{
	if (post->op == DAT_DTO_RDMA_WRITE)
		post->remote.virtual_address &= ~UINT64_C(3);
	return post_really(post);
}

MUTANT_POST(ep_post_when_disconnected_fails)
{
	DAT_EP_STATE state = DAT_EP_STATE_CONNECTED;

	real.ep_get_status_func(post->ep, &state, NULL, NULL);
	return state == DAT_EP_STATE_DISCONNECTED ? FAILURE(INVALID_STATE) : post_really(post);
}

MUTANT_POST(ep_full_queue_drops_a_request)
{
	const DAT_RETURN status = post_really(post);

	return post->op != DAT_DTO_RECEIVE && IS(status, INSUFFICIENT_RESOURCES) ? DAT_SUCCESS
										 : status;
}

MUTANT_CALL(transfer_vector_is_scribbled_on, ep_post_recv, DAT_EP_HANDLE ep, DAT_COUNT count,
	    DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	const DAT_RETURN status = real.ep_post_recv_func(ep, count, iov, cookie, flags);

	if (status == DAT_SUCCESS && count > 0)
		iov[0].lmr_context = 0;
	return status;
}

MUTANT_CALL(invalidate_ignored, ep_post_send_with_invalidate, DAT_EP_HANDLE ep, DAT_COUNT count,
	    DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
	    DAT_BOOLEAN invalidate UNUSED, DAT_RMR_CONTEXT key UNUSED)
{
	return real.ep_post_send_func(ep, count, iov, cookie, flags);
}

MUTANT_CALL(atomic_swap_is_an_add, handle_extendedop, DAT_HANDLE handle, DAT_EXTENDED_OP operation,
	    va_list args)
{
	if (operation == DAT_IB_CMP_AND_SWAP_OP) {
		(void)va_arg(args, DAT_UINT64);
		operation = DAT_IB_FETCH_AND_ADD_OP;
	}
	return real.handle_extendedop_func(handle, operation, args);
}

MUTANT_CALL(counters_print_does_nothing, handle_extendedop, DAT_HANDLE handle,
	    DAT_EXTENDED_OP operation, va_list args)
{
	return operation == DAT_IB_PRINT_COUNTERS_OP
		       ? DAT_SUCCESS
		       : real.handle_extendedop_func(handle, operation, args);
}
