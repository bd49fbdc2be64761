// SPDX-License-Identifier: BSD-2-Clause
/* dat_extension_op(): unpacks the arguments that the macros of dat_ib_extensions.h pass. */
#include "dapl/core/api.h"
#include "dapl/core/counters.h"
#include "dapl/core/lookup.h"
#include "dapl/core/guard.h"
#include "dapl/core/trace.h"

/* The three arguments that every extended post has in a row. */
static void read_buffers(struct request *request, va_list *args)
{
	request->segments = va_arg(*args, DAT_LMR_TRIPLET *);
	request->cookie = va_arg(*args, DAT_DTO_COOKIE);
	request->remote = va_arg(*args, DAT_RMR_TRIPLET *);
}

static DAT_RETURN post_write_immediate(struct ep *ep, va_list *args)
{
	struct request request = { .op = OP_WRITE_IMMEDIATE };

	request.count = va_arg(*args, DAT_COUNT);
	read_buffers(&request, args);
	request.word = va_arg(*args, DAT_UINT32);
	request.flags = va_arg(*args, DAT_COMPLETION_FLAGS);
	if (!object_is(ep, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	if (!ep_ia(ep)->features.immediate_data)
		return NOT_SUPPORTED;
	return post_checked(ep, &request);
}

static DAT_RETURN post_atomic(struct ep *ep, enum op op, va_list *args)
{
	struct request request = { .op = op, .count = 1 };

	if (op == OP_COMPARE_SWAP)
		request.compare = va_arg(*args, DAT_UINT64);
	request.operand = va_arg(*args, DAT_UINT64);
	read_buffers(&request, args);
	request.flags = va_arg(*args, DAT_COMPLETION_FLAGS);
	if (!object_is(ep, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	if (!ep_ia(ep)->features.atomics)
		return NOT_SUPPORTED;
	if (request.segments && request.segments->segment_length < sizeof(uint64_t))
		return DAT_ERROR(DAT_LENGTH_ERROR, DAT_INVALID_ARG3);
	if (request.remote && request.remote->virtual_address % sizeof(uint64_t))
		return BAD_ARGUMENT(5);
	return post_checked(ep, &request);
}

static DAT_RETURN post_datagram(struct ep *ep, va_list *args)
{
	struct request request = { .op = OP_SEND_DATAGRAM };

	request.count = va_arg(*args, DAT_COUNT);
	request.segments = va_arg(*args, DAT_LMR_TRIPLET *);
	request.destination = va_arg(*args, DAT_IB_ADDR_HANDLE *);
	request.cookie = va_arg(*args, DAT_DTO_COOKIE);
	request.flags = va_arg(*args, DAT_COMPLETION_FLAGS);
	if (!request.destination)
		return BAD_ARGUMENT(4);
	return trace_post(ep, &request, transport.post_datagram(ep, &request));
}

static DAT_RETURN free_address_handle(struct ep *ep, const DAT_IB_ADDR_HANDLE *handle)
{
	struct ia *ia LOCKED = ia_enter(ep, DAT_HANDLE_TYPE_EP);

	if (!ia || !ep->datagrams)
		return BAD_HANDLE(EP);
	return handle && transport.ah_free(ep, handle->ah) ? DAT_SUCCESS : BAD_ARGUMENT(2);
}

static DAT_RETURN datagram_op(struct ep *ep, DAT_EXTENDED_OP operation, va_list *args)
{
	DAT_HANDLE_TYPE type;

	if (!object_type(ep, &type))
		return BAD_HANDLE_AT(1);
	if (!ep_ia(ep)->features.datagrams)
		return NOT_SUPPORTED;
	if (type != DAT_HANDLE_TYPE_EP)
		return BAD_HANDLE(EP);
	if (operation == DAT_IB_UD_SEND_OP)
		return post_datagram(ep, args);
	if (operation == DAT_IB_UD_CM_FREE_OP)
		return lookup_free(ep, va_arg(*args, DAT_CONTEXT));
	return free_address_handle(ep, va_arg(*args, DAT_IB_ADDR_HANDLE *));
}

static DAT_RETURN open_for_query(DAT_NAME_PTR name, va_list *args)
{
	DAT_IA_HANDLE *out = va_arg(*args, DAT_IA_HANDLE *);
	const DAT_IA_ATTR_MASK ia_mask = va_arg(*args, DAT_IA_ATTR_MASK);
	DAT_IA_ATTR *ia_attr = va_arg(*args, DAT_IA_ATTR *);
	const DAT_PROVIDER_ATTR_MASK provider_mask = va_arg(*args, DAT_PROVIDER_ATTR_MASK);
	DAT_PROVIDER_ATTR *provider_attr = va_arg(*args, DAT_PROVIDER_ATTR *);
	DAT_EVD_HANDLE no_async_evd = DAT_EVD_ASYNC_EXISTS;
	DAT_IA_HANDLE ia;

	if (!out)
		return BAD_ARGUMENT(2);

	DAT_RETURN ret = ia_open(name, 0, &no_async_evd, &ia);

	if (ret != DAT_SUCCESS)
		return ret;
	ret = ia_query(ia, NULL, ia_mask, ia_attr, provider_mask, provider_attr);
	if (ret == DAT_SUCCESS)
		*out = ia;
	else
		ia_close(ia, DAT_CLOSE_ABRUPT_FLAG);
	return ret;
}

static DAT_RETURN read_counters(DAT_HANDLE handle, bool print, va_list *args)
{
	const int counter = va_arg(*args, int);
	DAT_UINT64 *out = print ? NULL : va_arg(*args, DAT_UINT64 *);
	const int reset = va_arg(*args, int);

	return print ? counters_print(handle, counter, reset)
		     : counters_query(handle, counter, out, reset);
}

/* The connection counters always run. The other two kinds are the fabric's, in sysfs. */
static DAT_RETURN start_or_stop_counters(DAT_HANDLE handle, va_list *args)
{
	const int kind = va_arg(*args, int);

	if (!object_is(handle, DAT_HANDLE_TYPE_IA))
		return BAD_HANDLE(IA);
	if (kind == DCNT_IA_LNK || kind == DCNT_IA_DIAG)
		return NOT_SUPPORTED;
	return kind == DCNT_IA_CM ? DAT_SUCCESS : BAD_ARGUMENT(2);
}

static DAT_RETURN dispatch(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list *args)
{
	DAT_HANDLE_TYPE type;

	switch (operation) {
	case DAT_IB_RDMA_WRITE_IMMED_OP:
		return post_write_immediate(handle, args);
	case DAT_IB_FETCH_AND_ADD_OP:
		return post_atomic(handle, OP_FETCH_ADD, args);
	case DAT_IB_CMP_AND_SWAP_OP:
		return post_atomic(handle, OP_COMPARE_SWAP, args);
	case DAT_IB_UD_SEND_OP:
	case DAT_IB_UD_CM_FREE_OP:
	case DAT_IB_UD_AH_FREE_OP:
		return datagram_op(handle, operation, args);
	case DAT_IB_QUERY_COUNTERS_OP:
	case DAT_IB_PRINT_COUNTERS_OP:
		return read_counters(handle, operation == DAT_IB_PRINT_COUNTERS_OP, args);
	case DAT_IB_START_COUNTERS_OP:
	case DAT_IB_STOP_COUNTERS_OP:
		return start_or_stop_counters(handle, args);
	case DAT_IB_OPEN_QUERY_OP:
		return open_for_query(handle, args);
	case DAT_IB_CLOSE_QUERY_OP:
		return ia_close(handle, DAT_CLOSE_ABRUPT_FLAG);
	default:
		if (!object_type(handle, &type))
			return BAD_HANDLE_AT(1);
		/* The rest are collectives. */
		return operation >= 0 && operation <= DAT_IB_UD_AH_FREE_OP ? NOT_SUPPORTED
									   : BAD_ARGUMENT(2);
	}
}

DAT_RETURN extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list args)
{
	va_list copy;

	va_copy(copy, args);
	const DAT_RETURN ret = dispatch(handle, operation, &copy);

	va_end(copy);
	return ret;
}
