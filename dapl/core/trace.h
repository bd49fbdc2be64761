/* SPDX-License-Identifier: BSD-2-Clause */
/* DAPPLE_LOG=trace: a line for each post and each event. No line has a key or a payload. */
#ifndef DAPL_CORE_TRACE_H
#define DAPL_CORE_TRACE_H

#include "dapl/core/post.h"

/* Set before any IA can be opened. */
extern bool tracing;

/* Has the table's events logged as the consumer takes them. */
void trace_events(DAT_PROVIDER *table);
void trace_print_post(DAT_HANDLE handle, const struct request *request, DAT_RETURN status) COLD;

/* For a post to an EP or an SRQ that has given this status, which it returns. */
static inline DAT_RETURN trace_post(DAT_HANDLE handle, const struct request *request,
				    DAT_RETURN status)
{
	if (unlikely(tracing))
		trace_print_post(handle, request, status);
	return status;
}

#endif
