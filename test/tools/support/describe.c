/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/tools/support/describe.h"

#include <netdb.h>
#include <stdarg.h>
#include <string.h>

#include <dat2/dat_ib_extensions.h>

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
