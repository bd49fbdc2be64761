// SPDX-License-Identifier: BSD-2-Clause
/* Faults in EPs, service points and connections. */
#include <netinet/in.h>

#include "test/mutants/provider/mutant.h"

#define EVENT(name) DAT_CONNECTION_EVENT_##name
#define CONNECTION event_data.connect_event_data
#define ARRIVAL event_data.cr_arrival_event_data

MUTANT_FIELD(cr_reject_looks_like_no_listener, EVENT(PEER_REJECTED), event_number,
	     EVENT(NON_PEER_REJECTED))
MUTANT_FIELD(connect_timeout_is_unreachable, EVENT(TIMED_OUT), event_number, EVENT(UNREACHABLE))
MUTANT_FIELD(disconnect_is_broken, EVENT(DISCONNECTED), event_number, EVENT(BROKEN))
MUTANT_FIELD(disconnect_omits_the_ep, EVENT(DISCONNECTED), CONNECTION.ep_handle, DAT_HANDLE_NULL)
MUTANT_FIELD(private_data_of_reject_lost, EVENT(PEER_REJECTED), CONNECTION.private_data_size, 0)
MUTANT_FIELD(private_data_at_the_passive_side, EVENT(ESTABLISHED), CONNECTION.private_data_size,
	     MAX(event->CONNECTION.private_data_size, 1))
MUTANT_FIELD(psp_qualifier_has_16_bits, DAT_CONNECTION_REQUEST_EVENT, ARRIVAL.conn_qual,
	     (uint16_t)event->ARRIVAL.conn_qual)
MUTANT_FIELD(cr_omits_its_psp, DAT_CONNECTION_REQUEST_EVENT, ARRIVAL.sp_handle.psp_handle,
	     DAT_HANDLE_NULL)

MUTANT_EVENT(cr_late_accept_is_silent)
{
	return event->event_number != EVENT(ACCEPT_COMPLETION_ERROR);
}

MUTANT_EVENT(srq_ep_broken_missing)
{
	return event->event_number != DAT_ASYNC_ERROR_EP_BROKEN;
}

#define MUTANT_CONNECT(name, change)                                                              \
	MUTANT_CALL(name, ep_connect, DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address,               \
		    DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID data, \
		    DAT_QOS qos, DAT_CONNECT_FLAGS flags)                                         \
	{                                                                                         \
		(change);                                                                         \
		return real.ep_connect_func(ep, address, qualifier, timeout, size, data, qos,     \
					    flags);                                               \
	}

static DAT_CONN_QUAL port_or(const struct sockaddr *address, DAT_CONN_QUAL qualifier)
{
	const uint16_t port = address ? ntohs(((const struct sockaddr_in *)address)->sin_port) : 0;

	return port ? port : qualifier;
}

MUTANT_CONNECT(connect_timeout_ignored, timeout = DAT_TIMEOUT_INFINITE)
MUTANT_CONNECT(connect_uses_the_port, qualifier = port_or(address, qualifier))
MUTANT_CONNECT(connect_qos_ignored, qos = DAT_QOS_BEST_EFFORT)
MUTANT_CONNECT(private_data_cut_at_56, size = size <= 256 ? MIN(size, 56) : size)

MUTANT_CALL(disconnect_graceful_is_abrupt, ep_disconnect, DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	return real.ep_disconnect_func(ep, flags == DAT_CLOSE_GRACEFUL_FLAG ? DAT_CLOSE_ABRUPT_FLAG
									    : flags);
}

MUTANT_CALL(disconnect_abrupt_is_graceful, ep_disconnect, DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	return real.ep_disconnect_func(ep, flags == DAT_CLOSE_ABRUPT_FLAG ? DAT_CLOSE_GRACEFUL_FLAG
									  : flags);
}

MUTANT_CALL(ep_unconnected_disconnects, ep_disconnect, DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	const DAT_RETURN status = real.ep_disconnect_func(ep, flags);

	return IS(status, INVALID_STATE) ? DAT_SUCCESS : status;
}

MUTANT_CALL(ep_idle_flags_swapped, ep_get_status, DAT_EP_HANDLE ep, DAT_EP_STATE *state,
	    DAT_BOOLEAN *receives, DAT_BOOLEAN *requests)
{
	return real.ep_get_status_func(ep, state, requests, receives);
}

MUTANT_CALL(ep_requests_always_idle, ep_get_status, DAT_EP_HANDLE ep, DAT_EP_STATE *state,
	    DAT_BOOLEAN *receives, DAT_BOOLEAN *requests)
{
	if (requests)
		*requests = DAT_TRUE;
	return real.ep_get_status_func(ep, state, receives, NULL);
}

MUTANT_CALL(transfer_slot_kept_back, ep_create, DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz,
	    DAT_EVD_HANDLE receives, DAT_EVD_HANDLE requests, DAT_EVD_HANDLE connections,
	    const DAT_EP_ATTR *asked, DAT_EP_HANDLE *ep)
{
	DAT_EP_ATTR attr = asked ? *asked : (DAT_EP_ATTR){ 0 };

	attr.max_recv_dtos -= attr.max_recv_dtos > 0;
	return real.ep_create_func(ia, pz, receives, requests, connections, asked ? &attr : NULL,
				   ep);
}

MUTANT_CALL(modify_skips_evds, ep_modify, DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask,
	    const DAT_EP_PARAM *param)
{
	return real.ep_modify_func(ep, mask & ~DAT_EP_FIELD_REQUEST_EVD_HANDLE, param);
}

MUTANT_STATUS(ep_reset_of_a_live_one, ep_reset, INVALID_STATE, DAT_SUCCESS)
MUTANT_STATUS(ep_freed_while_reserved, ep_free, INVALID_STATE, DAT_SUCCESS)
MUTANT_QUERY(ep_query_omits_remote_qualifier, ep_query, EP, remote_port_qual, 0)
MUTANT_QUERY(ep_query_omits_local_qualifier, ep_query, EP, local_port_qual, 0)
MUTANT_QUERY(cr_query_omits_its_ep, cr_query, CR, local_ep_handle, DAT_HANDLE_NULL)
MUTANT_QUERY(cr_query_omits_remote_qualifier, cr_query, CR, remote_port_qual, 0)
MUTANT_QUERY(psp_query_omits_flags, psp_query, PSP, psp_flags, DAT_PSP_CONSUMER_FLAG)
MUTANT_QUERY(csp_query_omits_evd, csp_query, CSP, evd_handle, DAT_HANDLE_NULL)
MUTANT_IGNORED(psp_listens_after_free, psp_free, psp_query, PSP)
MUTANT_IGNORED(rsp_keeps_its_ep, rsp_free, rsp_query, RSP)

MUTANT_CALL(cr_handoff_rejects, cr_handoff, DAT_CR_HANDLE cr, DAT_CONN_QUAL qualifier UNUSED)
{
	return real.cr_reject_func(cr, 0, NULL);
}

MUTANT_CALL(connect_duplicate_drops_data, ep_dup_connect, DAT_EP_HANDLE ep, DAT_EP_HANDLE model,
	    DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID data, DAT_QOS qos)
{
	return real.ep_dup_connect_func(ep, model, timeout, data ? 0 : size, data, qos);
}

MUTANT_CALL(cr_accept_refused, cr_accept, DAT_CR_HANDLE cr UNUSED, DAT_EP_HANDLE ep UNUSED,
	    DAT_COUNT size UNUSED, DAT_PVOID data UNUSED)
{
	return FAILURE(INTERNAL_ERROR);
}
