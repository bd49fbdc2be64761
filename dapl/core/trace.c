// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/trace.h"

#include <inttypes.h>

#include "dapl/core/api.h"
#include "dat/common/log.h"
#include "dat/common/names.h"

bool tracing;

/* An object's table outlives it. */
static const char *ia_name_of(DAT_HANDLE handle)
{
	return ((const struct object *)handle)->provider->device_name;
}

void trace_print_post(DAT_HANDLE handle, const struct request *request, DAT_RETURN status)
{
	const char *kind = object_is(handle, DAT_HANDLE_TYPE_SRQ) ? "SRQ" : "EP";
	const char *operation = dto_operation_name((DAT_DTOS)request->op), *type, *subtype;

	/* The segments of a post that was refused may not be there to read. */
	if (status == DAT_SUCCESS)
		log_trace("%s: %s %p posts %s: %" PRIu64 " bytes, cookie %#" PRIx64 ", flags %#x",
			  ia_name_of(handle), kind, handle, operation, request_length(request),
			  request->cookie.as_64, request->flags);
	else if (dat_strerror(status, &type, &subtype) == DAT_SUCCESS)
		log_trace("%s: %s %p refuses %s, cookie %#" PRIx64 ": %s %s", ia_name_of(handle),
			  kind, handle, operation, request->cookie.as_64, type, subtype);
}

static void print_completion(DAT_EVD_HANDLE evd, const DAT_DTO_COMPLETION_EVENT_DATA *completion)
{
	log_trace("%s: EP %p completes %s: %u bytes, cookie %#" PRIx64 ", %s, on EVD %p",
		  ia_name_of(evd), completion->ep_handle, dto_operation_name(completion->operation),
		  completion->transfered_length, completion->user_cookie.as_64,
		  dto_status_name(completion->status), evd);
}

static DAT_RETURN trace_event(DAT_EVD_HANDLE evd, const DAT_EVENT *event, DAT_RETURN status)
{
	if (status != DAT_SUCCESS)
		return status;

	const DAT_RMR_BIND_COMPLETION_EVENT_DATA *bind =
		&event->event_data.rmr_completion_event_data;
	const int number = (int)event->event_number;

	if (number == DAT_DTO_COMPLETION_EVENT || number == DAT_IB_DTO_EVENT)
		print_completion(evd, &event->event_data.dto_completion_event_data);
	else if (number == DAT_RMR_BIND_COMPLETION_EVENT)
		log_trace("%s: RMR %p completes its bind: cookie %#" PRIx64 ", %s, on EVD %p",
			  ia_name_of(evd), bind->rmr_handle, bind->user_cookie.as_64,
			  dto_status_name(bind->status), evd);
	else
		log_trace("%s: EVD %p gives %s", ia_name_of(evd), evd,
			  event_name(event->event_number));
	return status;
}

static DAT_RETURN traced_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *out)
{
	return trace_event(evd, out, transport.dequeue(evd, out));
}

static DAT_RETURN traced_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			      DAT_EVENT *out, DAT_COUNT *nmore)
{
	return trace_event(evd, out, evd_wait(evd, timeout, threshold, out, nmore));
}

void trace_events(DAT_PROVIDER *table)
{
	if (!tracing)
		tracing = true;
	table->evd_dequeue_func = traced_dequeue;
	table->evd_wait_func = traced_wait;
}
