/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Posting operations and checking their completions. A cookie says what its operation was for,
 * whether its completion was suppressed, and its place in its queue, so an error that turns up
 * long after the post can still be traced.
 */
#include <inttypes.h>

#include "test/tools/dtest/dtest.h"

#define COOKIE_PURPOSE_SHIFT 56
#define COOKIE_SUPPRESSED (UINT64_C(1) << 52)
#define COOKIE_NUMBER_MASK (COOKIE_SUPPRESSED - 1)

static const char *const purpose_names[PURPOSE_COUNT] = {
	[PURPOSE_RECEIVE] = "receive",
	[PURPOSE_CONTROL] = "control message",
	[PURPOSE_WRITE] = "RDMA write",
	[PURPOSE_WRITE_IMMEDIATE] = "RDMA write with immediate data",
	[PURPOSE_READ] = "RDMA read",
	[PURPOSE_MESSAGE] = "ping-pong message",
	[PURPOSE_WRITE_PINGPONG] = "ping-pong RDMA write",
};

static DAT_DTO_COOKIE cookie_make(enum purpose purpose, uint64_t number, bool suppressed)
{
	return (DAT_DTO_COOKIE){ .as_64 = (uint64_t)purpose << COOKIE_PURPOSE_SHIFT |
					  (suppressed ? COOKIE_SUPPRESSED : 0) | number };
}

static bool is_completion(const DAT_EVENT *event)
{
	return event->event_number == DAT_DTO_COMPLETION_EVENT ||
	       (int)event->event_number == DAT_IB_DTO_EVENT;
}

struct text describe_with_cookie(const DAT_EVENT *event)
{
	struct text plain = describe_event(event);

	if (!is_completion(event))
		return plain;

	uint64_t cookie = event->event_data.dto_completion_event_data.user_cookie.as_64;
	uint64_t purpose = cookie >> COOKIE_PURPOSE_SHIFT;
	uint64_t number = cookie & COOKIE_NUMBER_MASK;

	if (purpose < PURPOSE_RECEIVE || purpose >= PURPOSE_COUNT)
		return text_format("%s (not one of ours)", plain.text);
	if (purpose == PURPOSE_RECEIVE)
		return text_format("%s (receive %" PRIu64 ")", plain.text, number);
	return text_format("%s (request %" PRIu64 ", %s%s)", plain.text, number,
			   purpose_names[purpose],
			   cookie & COOKIE_SUPPRESSED ? ", completion suppressed" : "");
}

static bool complete(struct run *run, DAT_EVD_HANDLE evd, const char *what, DAT_UINT64 cookie,
		     uint32_t length, DAT_EVENT *event)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *dto = &event->event_data.dto_completion_event_data;

	if (!wait_for_event(run, evd, event, what))
		return false;
	if (!is_completion(event) || dto->status != DAT_DTO_SUCCESS)
		return fail_on_event(run, what, evd, event);
	if (dto->user_cookie.as_64 == cookie && dto->transfered_length == length)
		return true;
	fail_on_event(run, what, evd, event);
	return fail(run, "expected length %u and cookie 0x%llx%s", length,
		    (unsigned long long)cookie,
		    run->classic_peer ? "; has DAPL's dtest the same flags?" : "");
}

static DAT_LMR_TRIPLET segment_of(const struct buffer *buffer, const uint8_t *start,
				  uint32_t length)
{
	return (DAT_LMR_TRIPLET){
		.virtual_address = (uintptr_t)start,
		.segment_length = length,
		.lmr_context = buffer->lmr_context,
	};
}

static bool submit(struct run *run, const struct request *request, DAT_DTO_COOKIE cookie)
{
	DAT_COMPLETION_FLAGS flags =
		request->suppress ? DAT_COMPLETION_SUPPRESS_FLAG : DAT_COMPLETION_DEFAULT_FLAG;
	DAT_LMR_TRIPLET local =
		request->purpose == PURPOSE_CONTROL
			? segment_of(&run->control,
				     run->control.bytes + sizeof(struct control_message),
				     request->length)
			: segment_of(&run->local, slot_at(run, &run->local, request->slot),
				     request->length);
	DAT_RMR_TRIPLET remote = {
		.virtual_address =
			run->remote.virtual_address + (uint64_t)request->slot * run->slot_size,
		.segment_length = request->length,
		.rmr_context = run->remote.rmr_context,
	};

	switch (request->purpose) {
	case PURPOSE_WRITE:
	case PURPOSE_WRITE_PINGPONG:
		return check_call(
			run, "dat_ep_post_rdma_write",
			dat_ep_post_rdma_write(run->ep, 1, &local, cookie, &remote, flags));
	case PURPOSE_WRITE_IMMEDIATE:
		return check_call(run, "dat_ib_post_rdma_write_immed",
				  dat_ib_post_rdma_write_immed(run->ep, 1, &local, cookie, &remote,
							       request->immediate, flags));
	case PURPOSE_READ:
		return check_call(
			run, "dat_ep_post_rdma_read",
			dat_ep_post_rdma_read(run->ep, 1, &local, cookie, &remote, flags));
	default:
		return check_call(run, "dat_ep_post_send",
				  dat_ep_post_send(run->ep, 1, &local, cookie, flags));
	}
}

/* Waits for the last request that was not suppressed, which frees the buffers of all before it. */
bool request_settle(struct run *run)
{
	DAT_UINT64 cookie = run->awaited_cookie;
	DAT_EVENT event;

	if (!cookie)
		return true;
	run->awaited_cookie = 0;
	return complete(run, run->request_evd, "a request to complete", cookie, run->awaited_length,
			&event);
}

bool request_post(struct run *run, struct request request)
{
	/* Only a completion gives places in the queue back. */
	if (run->suppressed_in_a_row + 1 >= run->request_depth / 2)
		request.suppress = false;

	DAT_DTO_COOKIE cookie =
		cookie_make(request.purpose, ++run->requests_posted, request.suppress);

	if (!request_settle(run) || !submit(run, &request, cookie))
		return false;
	if (request.suppress) {
		run->suppressed_in_a_row++;
	} else {
		run->suppressed_in_a_row = 0;
		run->awaited_cookie = cookie.as_64;
		run->awaited_length = request.length;
	}
	return true;
}

uint32_t inbox_size(const struct run *run)
{
	if (run->plan.mode == MODE_ALL && run->plan.size > sizeof(struct control_message))
		return run->plan.size;
	return sizeof(struct control_message);
}

bool receive_post(struct run *run, const struct buffer *buffer, uint32_t length)
{
	DAT_LMR_TRIPLET segment = segment_of(buffer, buffer->bytes, length);
	DAT_DTO_COOKIE cookie = cookie_make(PURPOSE_RECEIVE, ++run->receives_posted, false);

	return check_call(
		run, "dat_ep_post_recv",
		dat_ep_post_recv(run->ep, 1, &segment, cookie, DAT_COMPLETION_DEFAULT_FLAG));
}

bool receive_complete(struct run *run, const char *what, uint32_t length, DAT_EVENT *event)
{
	DAT_DTO_COOKIE cookie = cookie_make(PURPOSE_RECEIVE, ++run->receives_completed, false);

	return complete(run, run->receive_evd, what, cookie.as_64, length, event);
}

/*
 * Takes the next message and replaces its receive, so that no send ever finds none. The ends take
 * turns, so all receives can share the inbox: it is ours until we send again.
 */
bool receive_next(struct run *run, const char *what, uint32_t length, DAT_EVENT *event)
{
	return receive_complete(run, what, length, event) &&
	       receive_post(run, &run->inbox, inbox_size(run));
}
