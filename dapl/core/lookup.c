// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/lookup.h"

#include "dat/common/log.h"

static struct lookup *lookup_new(struct ep *ep, bool passive, struct private_data request)
{
	struct lookup *lookup = object_new(ep_ia(ep), OBJECT_TYPE_LOOKUP);

	if (!lookup)
		return NULL;
	lookup->ep = ep;
	lookup->passive = passive;
	lookup->pending = true;
	lookup->remote = ep->remote;
	lookup->qualifier = passive ? ep->local_qualifier : ep->remote_qualifier;
	lookup->private_data_size = private_data_copy(lookup->private_data, request);
	list_append(&ep->lookups, &lookup->on_ep);
	ep->pending_lookups++;
	object_publish(&lookup->obj, OBJECT_TYPE_LOOKUP);
	return lookup;
}

static void end_handshake(struct lookup *lookup)
{
	if (!lookup->pending)
		return;
	timer_stop(&lookup->obj.ia->timers, &lookup->attempt.timer);
	transport.lookup_close(lookup);
	lookup->pending = false;
	lookup->ep->pending_lookups--;
}

static void lookup_destroy(struct lookup *lookup)
{
	end_handshake(lookup);
	list_remove(&lookup->on_ep);
	object_free(&lookup->obj, OBJECT_TYPE_LOOKUP);
}

/* An EP that has found no peer is as it was made, and may be modified. */
static void release_if_unused(struct ep *ep)
{
	if (ep->pending_lookups || ep_check(ep, EP_RELEASE) != DAT_SUCCESS)
		return;
	ep_lock_queues(ep);
	ep_close(ep);
	ep_unlock_queues(ep);
	ep_apply(ep, EP_RELEASE);
}

static void announce(struct lookup *lookup, enum ep_input outcome, const char *reason)
{
	struct ep *ep = lookup->ep;
	struct ia *ia = ep_ia(ep);
	struct event event = {
		.number = DAT_IB_UD_CONNECTION_ERROR_EVENT,
		.has_more = true,
		.data.connect_event_data = { ep, (DAT_COUNT)lookup->private_data_size,
					     lookup->private_data },
		.lookup_serial = lookup->obj.serial,
		.extension_type = DAT_IB_UD_CONNECT_ERROR,
	};

	if (outcome == EP_ESTABLISHED) {
		event.number = DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED;
		event.extension_type =
			lookup->passive ? DAT_IB_UD_PASSIVE_REMOTE_AH : DAT_IB_UD_REMOTE_AH;
		ia->tallies[TALLY_RESOLVED]++;
	} else if (!lookup->passive && (outcome == EP_NO_LISTENER || outcome == EP_REFUSED ||
					outcome == EP_PEER_REJECTED)) {
		event.number = DAT_IB_UD_CONNECTION_REJECT_EVENT;
		event.extension_type = DAT_IB_UD_CONNECT_REJECT;
	}
	if (reason)
		log_at(lookup->passive ? LOG_LEVEL_INFO : LOG_LEVEL_WARN,
		       "%s: cannot look up %s (qualifier %llu): %s", ia_name(ia),
		       ia_describe_peer(ia, &lookup->remote).text,
		       (unsigned long long)lookup->qualifier, reason);
	evd_post_event(ep->connect_evd, ep->connect_serial, &event);
}

void lookup_describe(const struct event *event, DAT_IB_EXTENSION_EVENT_DATA *out)
{
	struct lookup *lookup = container_of(event->data.connect_event_data.private_data,
					     struct lookup, private_data);

	if (event->number != DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED)
		out->status = DAT_IB_OP_ERR;
	if (!object_survives(&lookup->obj, event->lookup_serial))
		return;
	out->remote_ah = lookup->handle;
	out->context.as_ptr = lookup;
}

static void timed_out(struct timer *timer)
{
	lookup_report(container_of(timer, struct lookup, attempt.timer), EP_TIMED_OUT,
		      NO_ANSWER_IN_TIME);
}

static DAT_RETURN try_once(struct lookup *lookup)
{
	attempt_watch(&lookup->obj.ia->timers, &lookup->attempt, timed_out);
	return transport.lookup_connect(
		lookup, (struct private_data){ lookup->private_data, lookup->private_data_size });
}

static void retry(struct timer *timer)
{
	struct lookup *lookup = container_of(timer, struct lookup, attempt.timer);

	if (try_once(lookup) != DAT_SUCCESS)
		lookup_report(lookup, EP_REFUSED, NO_SECOND_TRY);
}

void lookup_report(struct lookup *lookup, enum ep_input outcome, const char *reason)
{
	if (outcome == EP_NO_LISTENER &&
	    attempt_retry(&lookup->obj.ia->timers, &lookup->attempt, retry)) {
		transport.lookup_close(lookup);
		return;
	}
	end_handshake(lookup);
	lookup->handle.ia_addr = lookup->remote.v6;
	if (outcome == EP_ESTABLISHED)
		ep_apply(lookup->ep, EP_ESTABLISHED);
	else
		release_if_unused(lookup->ep);
	announce(lookup, outcome, reason);
}

void lookup_report_with_data(struct lookup *lookup, enum ep_input outcome, struct private_data data)
{
	if (!lookup->passive)
		lookup->private_data_size = private_data_copy(lookup->private_data, data);
	lookup_report(lookup, outcome, NULL);
}

DAT_RETURN lookup_start(struct ep *ep, DAT_TIMEOUT timeout, struct private_data data)
{
	struct lookup *lookup = lookup_new(ep, false, data);

	if (!lookup)
		return NO_MEMORY;
	attempt_begin(&lookup->attempt, timeout);
	ep_apply(ep, EP_CONNECT);

	const DAT_RETURN ret = try_once(lookup);

	if (ret != DAT_SUCCESS) {
		lookup_destroy(lookup);
		release_if_unused(ep);
	}
	return ret;
}

DAT_RETURN lookup_accept(struct ep *ep, const struct cr *cr, struct private_data data)
{
	struct lookup *lookup = lookup_new(
		ep, true, (struct private_data){ cr->private_data, cr->private_data_size });

	if (!lookup)
		return NO_MEMORY;

	const DAT_RETURN ret = transport.lookup_accept(lookup, cr->connection, data);

	if (ret != DAT_SUCCESS)
		lookup_destroy(lookup);
	return ret;
}

void lookups_abort(struct ep *ep)
{
	list_for_each(struct lookup, lookup, &ep->lookups, on_ep) {
		if (!lookup->pending)
			continue;
		end_handshake(lookup);
		announce(lookup, EP_FAILED, "the EP has failed");
	}
}

void lookups_destroy(struct ep *ep)
{
	list_for_each(struct lookup, lookup, &ep->lookups, on_ep)
		lookup_destroy(lookup);
}

DAT_RETURN lookup_free(DAT_EP_HANDLE ep_handle, DAT_CONTEXT context)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	struct lookup *lookup = context.as_ptr;

	if (!ia || !((const struct ep *)ep_handle)->datagrams)
		return BAD_HANDLE(EP);
	if (!object_belongs(lookup, OBJECT_TYPE_LOOKUP, ia) || lookup->ep != ep_handle ||
	    lookup->pending)
		return BAD_ARGUMENT(2);
	lookup_destroy(lookup);
	return DAT_SUCCESS;
}
