/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/support/describe.h"

#include <netdb.h>
#include <stdarg.h>
#include <string.h>

#include <dat2/dat_ib_extensions.h>

#define NAME(constant) \
	case constant: \
		return #constant

const char *event_name(DAT_EVENT_NUMBER number)
{
	switch ((int)number) {
		NAME(DAT_DTO_COMPLETION_EVENT);
		NAME(DAT_RMR_BIND_COMPLETION_EVENT);
		NAME(DAT_CONNECTION_REQUEST_EVENT);
		NAME(DAT_CONNECTION_EVENT_ESTABLISHED);
		NAME(DAT_CONNECTION_EVENT_PEER_REJECTED);
		NAME(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
		NAME(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
		NAME(DAT_CONNECTION_EVENT_DISCONNECTED);
		NAME(DAT_CONNECTION_EVENT_BROKEN);
		NAME(DAT_CONNECTION_EVENT_TIMED_OUT);
		NAME(DAT_CONNECTION_EVENT_UNREACHABLE);
		NAME(DAT_ASYNC_ERROR_EVD_OVERFLOW);
		NAME(DAT_ASYNC_ERROR_IA_CATASTROPHIC);
		NAME(DAT_ASYNC_ERROR_EP_BROKEN);
		NAME(DAT_ASYNC_ERROR_TIMED_OUT);
		NAME(DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR);
		NAME(DAT_HA_DOWN_TO_1);
		NAME(DAT_HA_UP_TO_MULTI_PATH);
		NAME(DAT_SOFTWARE_EVENT);
		NAME(DAT_EXTENSION_EVENT);
		NAME(DAT_IB_DTO_EVENT);
		NAME(DAT_IB_UD_CONNECTION_REQUEST_EVENT);
		NAME(DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED);
		NAME(DAT_IB_UD_CONNECTION_REJECT_EVENT);
		NAME(DAT_IB_UD_CONNECTION_ERROR_EVENT);
	default:
		return "unknown event";
	}
}

const char *dto_status_name(DAT_DTO_COMPLETION_STATUS status)
{
	switch (status) {
		NAME(DAT_DTO_SUCCESS);
		NAME(DAT_DTO_ERR_FLUSHED);
		NAME(DAT_DTO_ERR_LOCAL_LENGTH);
		NAME(DAT_DTO_ERR_LOCAL_EP);
		NAME(DAT_DTO_ERR_LOCAL_PROTECTION);
		NAME(DAT_DTO_ERR_BAD_RESPONSE);
		NAME(DAT_DTO_ERR_REMOTE_ACCESS);
		NAME(DAT_DTO_ERR_REMOTE_RESPONDER);
		NAME(DAT_DTO_ERR_TRANSPORT);
		NAME(DAT_DTO_ERR_RECEIVER_NOT_READY);
		NAME(DAT_DTO_ERR_PARTIAL_PACKET);
		NAME(DAT_DTO_ERR_LOCAL_MM_ERROR);
		NAME(DAT_RMR_OPERATION_FAILED);
	default:
		return "unknown status";
	}
}

const char *dto_operation_name(DAT_DTOS operation)
{
	switch ((int)operation) {
		NAME(DAT_DTO_SEND);
		NAME(DAT_DTO_RDMA_WRITE);
		NAME(DAT_DTO_RDMA_READ);
		NAME(DAT_DTO_RECEIVE);
		NAME(DAT_DTO_RECEIVE_WITH_INVALIDATE);
		NAME(DAT_DTO_BIND_MW);
		NAME(DAT_DTO_LMR_FMR);
		NAME(DAT_DTO_LMR_INVALIDATE);
		NAME(DAT_IB_DTO_RDMA_WRITE_IMMED);
		NAME(DAT_IB_DTO_RECV_IMMED);
		NAME(DAT_IB_DTO_FETCH_ADD);
		NAME(DAT_IB_DTO_CMP_SWAP);
		NAME(DAT_IB_DTO_RECV_MSG_IMMED);
		NAME(DAT_IB_DTO_SEND_UD);
		NAME(DAT_IB_DTO_RECV_UD);
	default:
		return "unknown operation";
	}
}

const char *ep_state_name(DAT_EP_STATE state)
{
	switch (state) {
		NAME(DAT_EP_STATE_UNCONNECTED);
		NAME(DAT_EP_STATE_UNCONFIGURED_UNCONNECTED);
		NAME(DAT_EP_STATE_RESERVED);
		NAME(DAT_EP_STATE_UNCONFIGURED_RESERVED);
		NAME(DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);
		NAME(DAT_EP_STATE_UNCONFIGURED_PASSIVE);
		NAME(DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
		NAME(DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING);
		NAME(DAT_EP_STATE_UNCONFIGURED_TENTATIVE);
		NAME(DAT_EP_STATE_CONNECTED);
		NAME(DAT_EP_STATE_DISCONNECT_PENDING);
		NAME(DAT_EP_STATE_DISCONNECTED);
		NAME(DAT_EP_STATE_COMPLETION_PENDING);
		NAME(DAT_EP_STATE_CONNECTED_SINGLE_PATH);
		NAME(DAT_EP_STATE_CONNECTED_MULTI_PATH);
	default:
		return "unknown state";
	}
}

struct text text_format(const char *format, ...)
{
	struct text result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

struct text describe_status(DAT_RETURN status)
{
	const char *type;
	const char *subtype;

	if (dat_strerror(status, &type, &subtype) != DAT_SUCCESS)
		return text_format("unknown status 0x%08x", status);
	if (!DAT_GET_SUBTYPE(status))
		return text_format("%s", type);
	return text_format("%s (%s)", type, subtype);
}

static struct text describe_completion(const DAT_DTO_COMPLETION_EVENT_DATA *dto)
{
	return text_format("operation %s, status %s, length %u, cookie 0x%llx",
			   dto_operation_name(dto->operation), dto_status_name(dto->status),
			   dto->transfered_length, (unsigned long long)dto->user_cookie.as_64);
}

struct text describe_event(const DAT_EVENT *event)
{
	const DAT_EVENT_DATA *data = &event->event_data;
	const char *name = event_name(event->event_number);

	switch ((int)event->event_number) {
	case DAT_DTO_COMPLETION_EVENT:
	case DAT_IB_DTO_EVENT:
		return text_format("%s: %s", name,
				   describe_completion(&data->dto_completion_event_data).text);
	case DAT_RMR_BIND_COMPLETION_EVENT:
		return text_format(
			"%s: status %s, cookie 0x%llx", name,
			dto_status_name(data->rmr_completion_event_data.status),
			(unsigned long long)data->rmr_completion_event_data.user_cookie.as_64);
	case DAT_CONNECTION_REQUEST_EVENT:
		return text_format("%s: qualifier %llu", name,
				   (unsigned long long)data->cr_arrival_event_data.conn_qual);
	case DAT_ASYNC_ERROR_EVD_OVERFLOW:
	case DAT_ASYNC_ERROR_IA_CATASTROPHIC:
	case DAT_ASYNC_ERROR_EP_BROKEN:
	case DAT_ASYNC_ERROR_TIMED_OUT:
	case DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR:
		return text_format("%s: handle %p, reason %d", name,
				   data->asynch_error_event_data.dat_handle,
				   data->asynch_error_event_data.reason);
	default:
		if (strncmp(name, "DAT_", 4) != 0)
			return text_format("%s 0x%x", name, (unsigned int)event->event_number);
		return text_format("%s", name);
	}
}

struct text describe_address(const struct sockaddr *address)
{
	const struct sockaddr_in6 *v6 = (const void *)address;
	struct text result;

	if (!address)
		return text_format("no address");
	/* No IA has a flow label, but ucm keeps its QP number there. */
	if (address->sa_family == AF_INET6 && v6->sin6_flowinfo)
		return text_format("LID %u, QP %u", ntohs(v6->sin6_port), ntohl(v6->sin6_flowinfo));
	if (getnameinfo(address,
			address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
						       : sizeof(struct sockaddr_in),
			result.text, sizeof(result.text), NULL, 0, NI_NUMERICHOST) != 0)
		return text_format("an address of family %d", address->sa_family);
	return result;
}

int evd_drain_print_with(FILE *out, const char *label, DAT_EVD_HANDLE evd, const DAT_EVENT *taken,
			 struct text (*describe)(const DAT_EVENT *))
{
	DAT_EVENT event;
	DAT_RETURN ret;
	int count = 0;

	fprintf(out, "%s EVD:\n", label);
	if (evd == DAT_HANDLE_NULL) {
		fputs("  not created\n", out);
		return 0;
	}
	if (taken) {
		fprintf(out, "  %s\n", describe(taken).text);
		count++;
	}
	for (; (ret = dat_evd_dequeue(evd, &event)) == DAT_SUCCESS; count++)
		fprintf(out, "  %s\n", describe(&event).text);
	if (DAT_GET_TYPE(ret) != DAT_QUEUE_EMPTY)
		fprintf(out, "  dat_evd_dequeue: %s\n", describe_status(ret).text);
	else if (!count)
		fputs("  empty\n", out);
	return count;
}

int evd_drain_print(FILE *out, const char *label, DAT_EVD_HANDLE evd)
{
	return evd_drain_print_with(out, label, evd, NULL, describe_event);
}
