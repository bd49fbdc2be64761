// SPDX-License-Identifier: BSD-2-Clause
/* The active side of a connection, and its end. */
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/lookup.h"

DAT_RETURN private_data_check(const struct ia *ia, DAT_COUNT size, const void *bytes,
			      unsigned size_position)
{
	if (!ia_allows(ia, "the size of private data", size, ia->features.private_data_max))
		return BAD_ARGUMENT(1) + size_position - 1;
	if (size && !bytes)
		return BAD_ARGUMENT(1) + size_position;
	return DAT_SUCCESS;
}

size_t private_data_copy(uint8_t buffer[PRIVATE_DATA_MAX], struct private_data data)
{
	const size_t size = MIN(data.size, PRIVATE_DATA_MAX);

	if (size)
		memmove(buffer, data.bytes, size);
	memset(buffer + size, 0, PRIVATE_DATA_MAX - size);
	return size;
}

static void connect_timed_out(struct timer *timer)
{
	struct ep *ep = container_of(timer, struct ep, attempt.timer);

	if (ep->attempt.host_is_silent)
		ep_report(ep, EP_UNREACHABLE, NO_HOST_IN_TIME);
	else
		ep_report(ep, EP_TIMED_OUT, NO_ANSWER_IN_TIME);
}

static DAT_RETURN try_once(struct ep *ep)
{
	attempt_watch(&ep_ia(ep)->timers, &ep->attempt, connect_timed_out);
	return transport.ep_connect(
		ep, (struct private_data){ ep->private_data, ep->private_data_size });
}

static void retry(struct timer *timer)
{
	struct ep *ep = container_of(timer, struct ep, attempt.timer);

	if (try_once(ep) != DAT_SUCCESS)
		ep_report(ep, EP_REFUSED, NO_SECOND_TRY);
}

bool ep_retry_connect(struct ep *ep)
{
	if (!attempt_retry(&ep_ia(ep)->timers, &ep->attempt, retry))
		return false;
	ep_lock_queues(ep);
	ep_close(ep);
	ep_unlock_queues(ep);
	return true;
}

static DAT_RETURN start_connecting(struct ep *ep, DAT_TIMEOUT timeout, struct private_data data)
{
	ep->private_data_size = private_data_copy(ep->private_data, data);
	attempt_begin(&ep->attempt, timeout);
	ep_apply(ep, EP_CONNECT);

	const DAT_RETURN ret = try_once(ep);

	if (ret != DAT_SUCCESS) {
		timer_stop(&ep_ia(ep)->timers, &ep->attempt.timer);
		ep_set_state(ep, DAT_EP_STATE_UNCONNECTED);
	}
	return ret;
}

static DAT_RETURN connect_to(struct ep *ep, const union address *remote, DAT_CONN_QUAL qualifier,
			     DAT_TIMEOUT timeout, struct private_data data)
{
	DAT_RETURN ret = ep_check(ep, EP_CONNECT);

	if (ret != DAT_SUCCESS)
		return ret;
	ep->remote = *remote;
	ep->remote_qualifier = qualifier;
	ret = ep->datagrams ? lookup_start(ep, timeout, data) : start_connecting(ep, timeout, data);
	if (ret != DAT_SUCCESS)
		return ret;
	ep->connects++;
	ep_ia(ep)->tallies[TALLY_REQUESTED]++;
	return DAT_SUCCESS;
}

static DAT_RETURN read_address(const struct ia *ia, const struct sockaddr *given, bool with_port,
			       union address *out)
{
	return given ? ia->addressing->read_peer(ia, given, with_port, out)
		     : BAD_ADDRESS(MALFORMED);
}

DAT_RETURN ep_connect(DAT_EP_HANDLE ep_handle, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
		      DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID data, DAT_QOS qos,
		      DAT_CONNECT_FLAGS flags)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	union address remote;

	if (!ia)
		return BAD_HANDLE(EP);
	if (flags &
	    ~(unsigned)(DAT_CONNECT_MULTIPATH_REQUESTED_FLAG | DAT_CONNECT_MULTIPATH_REQUIRED_FLAG))
		return BAD_ARGUMENT(8);
	if (qos != DAT_QOS_BEST_EFFORT || (flags & DAT_CONNECT_MULTIPATH_REQUIRED_FLAG))
		return NOT_SUPPORTED;

	DAT_RETURN ret = read_address(ia, address, false, &remote);

	if (ret == DAT_SUCCESS)
		ret = private_data_check(ia, size, data, 5);
	if (ret != DAT_SUCCESS)
		return ret;
	return connect_to(ep_handle, &remote, qualifier, timeout,
			  (struct private_data){ data, (size_t)size });
}

DAT_RETURN ep_common_connect(DAT_EP_HANDLE ep_handle, DAT_IA_ADDRESS_PTR address,
			     DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID data)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	union address remote;

	if (!ia)
		return BAD_HANDLE(EP);

	DAT_RETURN ret = read_address(ia, address, true, &remote);

	if (ret == DAT_SUCCESS)
		ret = private_data_check(ia, size, data, 4);
	if (ret != DAT_SUCCESS)
		return ret;
	return connect_to(ep_handle, &remote, address_port((const union address *)(void *)address),
			  timeout, (struct private_data){ data, (size_t)size });
}

DAT_RETURN ep_dup_connect(DAT_EP_HANDLE ep_handle, DAT_EP_HANDLE model_handle, DAT_TIMEOUT timeout,
			  DAT_COUNT size, DAT_PVOID data, DAT_QOS qos)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	const struct ep *model = model_handle;

	if (!ia || !object_belongs(model_handle, DAT_HANDLE_TYPE_EP, ia))
		return BAD_HANDLE(EP);
	if (qos != DAT_QOS_BEST_EFFORT)
		return NOT_SUPPORTED;

	const DAT_RETURN ret = private_data_check(ia, size, data, 4);

	if (ret != DAT_SUCCESS)
		return ret;
	if (model->state != DAT_EP_STATE_CONNECTED)
		return ep_state_error(model->state);
	return connect_to(ep_handle, &model->remote, model->remote_qualifier, timeout,
			  (struct private_data){ data, (size_t)size });
}

DAT_RETURN ep_disconnect(DAT_EP_HANDLE ep_handle, DAT_CLOSE_FLAGS flags)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	struct ep *ep = ep_handle;

	if (!ia)
		return BAD_HANDLE(EP);
	if (flags != DAT_CLOSE_ABRUPT_FLAG && flags != DAT_CLOSE_GRACEFUL_FLAG)
		return BAD_ARGUMENT(2);
	ep_catch_up(ep);

	const enum ep_input input = flags == DAT_CLOSE_GRACEFUL_FLAG ? EP_DISCONNECT_GRACEFULLY
								     : EP_DISCONNECT_ABRUPTLY;
	const bool was_connected = ep->state == DAT_EP_STATE_CONNECTED;
	const DAT_RETURN ret = ep_check(ep, input);

	if (ret != DAT_SUCCESS)
		return ret;
	ep->disconnects++;
	ia->tallies[TALLY_DISCONNECTS_ASKED] += was_connected;
	ep_apply(ep, input);
	if (was_connected && ep->state == DAT_EP_STATE_DISCONNECT_PENDING)
		transport.ep_drain(ep);
	return DAT_SUCCESS;
}

DAT_RETURN ep_reset(DAT_EP_HANDLE ep_handle)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	struct ep *ep = ep_handle;

	if (!ia)
		return BAD_HANDLE(EP);

	const DAT_RETURN ret = ep_check(ep, EP_RESET);

	if (ret != DAT_SUCCESS)
		return ret;
	ep_apply(ep, EP_RESET);
	ep_forget_peer(ep);
	return DAT_SUCCESS;
}
