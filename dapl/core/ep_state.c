// SPDX-License-Identifier: BSD-2-Clause
/* The connection state machine. Nothing else decides an EP's state or its connection events. */
#include <string.h>

#include "dapl/core/complete.h"
#include "dapl/core/lookup.h"
#include "dat/common/log.h"
#include "dat/common/names.h"

#define STATES (DAT_EP_STATE_COMPLETION_PENDING + 1)

struct transition {
	bool allowed;
	DAT_EP_STATE next;
	DAT_EVENT_NUMBER event; /* 0 for none */
};

#define TO(state)                             \
	{                                     \
		true, DAT_EP_STATE_##state, 0 \
	}
#define ANNOUNCE(state, event)                                           \
	{                                                                \
		true, DAT_EP_STATE_##state, DAT_CONNECTION_EVENT_##event \
	}
#define END(event) ANNOUNCE(DISCONNECTED, event)

/* A call with no entry gives INVALID_STATE. A report with no entry is out of date, and dropped. */
/* clang-format off */
#define UNCONNECTED_INPUTS \
	[EP_CONNECT]			= TO(ACTIVE_CONNECTION_PENDING), \
	[EP_ACCEPT]			= TO(COMPLETION_PENDING), \
	[EP_RESERVE]			= TO(RESERVED), \
	[EP_REQUESTED]			= TO(TENTATIVE_CONNECTION_PENDING), \
	[EP_RESET]			= TO(UNCONNECTED), \
	[EP_MODIFY]			= TO(UNCONNECTED), \
	[EP_FREE]			= TO(UNCONNECTED)

#define SHARED_STATES \
	[DAT_EP_STATE_RESERVED] = { \
		[EP_REQUESTED]			= TO(PASSIVE_CONNECTION_PENDING), \
		[EP_RELEASE]			= TO(UNCONNECTED), \
		[EP_MODIFY]			= TO(RESERVED), \
	}, \
	[DAT_EP_STATE_PASSIVE_CONNECTION_PENDING] = { \
		[EP_ACCEPT_OWN]			= TO(COMPLETION_PENDING), \
		[EP_RELEASE]			= TO(UNCONNECTED), \
		[EP_MODIFY]			= TO(PASSIVE_CONNECTION_PENDING), \
	}, \
	[DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING] = { \
		[EP_ACCEPT_OWN]			= TO(COMPLETION_PENDING), \
		[EP_MODIFY]			= TO(TENTATIVE_CONNECTION_PENDING), \
	}, \
	[DAT_EP_STATE_DISCONNECTED] = { \
		[EP_DISCONNECT_GRACEFULLY]	= TO(DISCONNECTED), \
		[EP_DISCONNECT_ABRUPTLY]	= TO(DISCONNECTED), \
		[EP_RESET]			= TO(UNCONNECTED), \
		[EP_FREE]			= TO(DISCONNECTED), \
	},

static const struct transition transitions[STATES][EP_INPUTS] = {
	[DAT_EP_STATE_UNCONNECTED] = { UNCONNECTED_INPUTS },
	SHARED_STATES
	[DAT_EP_STATE_ACTIVE_CONNECTION_PENDING] = {
		[EP_ESTABLISHED]		= ANNOUNCE(CONNECTED, ESTABLISHED),
		[EP_PEER_REJECTED]		= END(PEER_REJECTED),
		[EP_NO_LISTENER]		= END(NON_PEER_REJECTED),
		[EP_REFUSED]			= END(NON_PEER_REJECTED),
		[EP_CLOSED]			= END(NON_PEER_REJECTED),
		[EP_FAILED]			= END(NON_PEER_REJECTED),
		[EP_UNREACHABLE]		= END(UNREACHABLE),
		[EP_TIMED_OUT]			= END(TIMED_OUT),
		[EP_DISCONNECT_GRACEFULLY]	= END(DISCONNECTED),
		[EP_DISCONNECT_ABRUPTLY]	= END(DISCONNECTED),
		[EP_FREE]			= TO(DISCONNECTED),
	},
	[DAT_EP_STATE_COMPLETION_PENDING] = {
		[EP_ESTABLISHED]		= ANNOUNCE(CONNECTED, ESTABLISHED),
		[EP_CLOSED]			= END(ACCEPT_COMPLETION_ERROR),
		[EP_FAILED]			= END(ACCEPT_COMPLETION_ERROR),
		[EP_DISCONNECT_GRACEFULLY]	= END(DISCONNECTED),
		[EP_DISCONNECT_ABRUPTLY]	= END(DISCONNECTED),
		[EP_FREE]			= TO(DISCONNECTED),
	},
	[DAT_EP_STATE_CONNECTED] = {
		[EP_CLOSED]			= END(DISCONNECTED),
		[EP_FAILED]			= END(BROKEN),
		[EP_DISCONNECT_GRACEFULLY]	= TO(DISCONNECT_PENDING),
		[EP_DISCONNECT_ABRUPTLY]	= END(DISCONNECTED),
		[EP_FREE]			= TO(DISCONNECTED),
	},
	[DAT_EP_STATE_DISCONNECT_PENDING] = {
		[EP_CLOSED]			= END(DISCONNECTED),
		[EP_FAILED]			= END(BROKEN),
		[EP_DISCONNECT_GRACEFULLY]	= TO(DISCONNECT_PENDING),
		[EP_DISCONNECT_ABRUPTLY]	= END(DISCONNECTED),
		[EP_FREE]			= TO(DISCONNECTED),
	},
};

/* Any number of lookups may be under way, and each gives its own event. A disconnect does nothing. */
#define TAKES_LOOKUPS(state) \
	[EP_CONNECT]			= TO(state), \
	[EP_ACCEPT]			= TO(state), \
	[EP_ESTABLISHED]		= TO(CONNECTED), \
	[EP_FAILED]			= END(BROKEN), \
	[EP_DISCONNECT_GRACEFULLY]	= TO(state), \
	[EP_DISCONNECT_ABRUPTLY]	= TO(state), \
	[EP_FREE]			= TO(DISCONNECTED)

static const struct transition datagram_transitions[STATES][EP_INPUTS] = {
	[DAT_EP_STATE_UNCONNECTED] = {
		UNCONNECTED_INPUTS,
		[EP_ESTABLISHED]		= TO(CONNECTED), /* a send, by another EP's handle */
		[EP_DISCONNECT_GRACEFULLY]	= TO(UNCONNECTED),
		[EP_DISCONNECT_ABRUPTLY]	= TO(UNCONNECTED),
	},
	[DAT_EP_STATE_ACTIVE_CONNECTION_PENDING] = {
		TAKES_LOOKUPS(ACTIVE_CONNECTION_PENDING),
		[EP_RELEASE]			= TO(UNCONNECTED),
	},
	[DAT_EP_STATE_COMPLETION_PENDING] = {
		TAKES_LOOKUPS(COMPLETION_PENDING),
		[EP_RELEASE]			= TO(UNCONNECTED),
	},
	[DAT_EP_STATE_CONNECTED] = { TAKES_LOOKUPS(CONNECTED) },
	SHARED_STATES
};
/* clang-format on */

static const struct transition *transition_of(const struct ep *ep, enum ep_input input)
{
	return &(ep->datagrams ? datagram_transitions : transitions)[ep->state][input];
}

DAT_RETURN ep_state_error(DAT_EP_STATE state)
{
	static const DAT_RETURN errors[STATES] = {
		[DAT_EP_STATE_UNCONNECTED] = BAD_STATE(EP_UNCONNECTED),
		[DAT_EP_STATE_RESERVED] = BAD_STATE(EP_RESERVED),
		[DAT_EP_STATE_PASSIVE_CONNECTION_PENDING] = BAD_STATE(EP_PASSCONNPENDING),
		[DAT_EP_STATE_ACTIVE_CONNECTION_PENDING] = BAD_STATE(EP_ACTCONNPENDING),
		[DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING] = BAD_STATE(EP_TENTCONNPENDING),
		[DAT_EP_STATE_CONNECTED] = BAD_STATE(EP_CONNECTED),
		[DAT_EP_STATE_DISCONNECT_PENDING] = BAD_STATE(EP_DISCPENDING),
		[DAT_EP_STATE_DISCONNECTED] = BAD_STATE(EP_DISCONNECTED),
		[DAT_EP_STATE_COMPLETION_PENDING] = BAD_STATE(EP_COMPLPENDING),
	};

	return errors[state];
}

DAT_RETURN ep_check(const struct ep *ep, enum ep_input input)
{
	return transition_of(ep, input)->allowed ? DAT_SUCCESS : ep_state_error(ep->state);
}

/* With the queues locked. */
static void change_state(struct ep *ep, DAT_EP_STATE state)
{
	log_trace("%s: EP %p goes from %s to %s", ia_name(ep_ia(ep)), (void *)ep,
		  ep_state_name(ep->state), ep_state_name(state));
	ep->state = state;
	ep_gate_queues(ep);
}

void ep_set_state(struct ep *ep, DAT_EP_STATE state)
{
	ep_lock_queues(ep);
	change_state(ep, state);
	ep_unlock_queues(ep);
}

static void log_outcome(const struct ep *ep, DAT_EVENT_NUMBER event, const char *reason)
{
	const struct address_text peer = ep_describe_peer(ep);
	const char *name = ia_name(ep_ia(ep));

	switch (event) {
	case DAT_CONNECTION_EVENT_BROKEN:
		if (ep->datagrams)
			log_warn("%s: an EP for datagrams has failed: %s", name, reason);
		else
			log_warn("%s: the connection with %s broke: %s", name, peer.text, reason);
		break;
	case DAT_CONNECTION_EVENT_NON_PEER_REJECTED:
	case DAT_CONNECTION_EVENT_UNREACHABLE:
	case DAT_CONNECTION_EVENT_TIMED_OUT:
		log_warn("%s: cannot connect to %s (qualifier %llu): %s", name, peer.text,
			 (unsigned long long)ep->remote_qualifier, reason);
		break;
	case DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR:
		log_info("%s: cannot finish accepting %s: %s", name, peer.text, reason);
		break;
	case DAT_CONNECTION_EVENT_PEER_REJECTED:
		log_info("%s: the program at %s rejected the connection", name, peer.text);
		break;
	default:
		log_debug("%s: %s %s", name,
			  event == DAT_CONNECTION_EVENT_ESTABLISHED ? "connected with"
								    : "disconnected from",
			  peer.text);
	}
}

static void tally_outcome(struct ia *ia, DAT_EP_STATE former, DAT_EVENT_NUMBER event)
{
	if (event == DAT_CONNECTION_EVENT_ESTABLISHED)
		ia->tallies[former == DAT_EP_STATE_COMPLETION_PENDING ? TALLY_PASSIVE_ESTABLISHED
								      : TALLY_ACTIVE_ESTABLISHED]++;
	else if (event == DAT_CONNECTION_EVENT_PEER_REJECTED)
		ia->tallies[TALLY_PEER_REJECTED]++;
	else if (event == DAT_CONNECTION_EVENT_NON_PEER_REJECTED)
		ia->tallies[TALLY_REFUSED]++;
	else if (event == DAT_CONNECTION_EVENT_TIMED_OUT)
		ia->tallies[TALLY_TIMED_OUT]++;
	else if (event != DAT_CONNECTION_EVENT_DISCONNECTED)
		ia->tallies[TALLY_BROKEN]++;
}

void ep_close(struct ep *ep)
{
	transport.ep_close(ep);
	thread_cancel(ep_ia(ep), &ep->failure_task);
}

/* Why the work that is left makes the end of a connection a failure, or NULL. */
static const char *failure_of_work(const struct ep *ep)
{
	const DAT_DTO_COMPLETION_STATUS failure = ep_first_failure(ep);

	/* The peer's disconnect may get here before the error that caused it. */
	if (failure != DAT_DTO_ERR_FLUSHED)
		return failure_describe(failure);
	if (ep->state == DAT_EP_STATE_DISCONNECT_PENDING && queue_count(&ep->requests))
		return UNCONFIRMED;
	return NULL;
}

/* Ends the connection and flushes. Returns failure_of_work(). */
static const char *enter_disconnected(struct ep *ep)
{
	lookups_abort(ep);
	ep_lock_queues(ep);
	ep_close(ep);
	ep_revoke_rmrs(ep);

	const char *failure = failure_of_work(ep);

	change_state(ep, DAT_EP_STATE_DISCONNECTED);
	ep_flush(ep);
	ep_unlock_queues(ep);
	return failure;
}

/* For an end that came with no reason. */
static const char *usual_reason(DAT_EP_STATE former, enum ep_input input)
{
	switch (input) {
	case EP_FREE:
		return "this end freed its EP";
	case EP_DISCONNECT_GRACEFULLY:
	case EP_DISCONNECT_ABRUPTLY:
		return "this end disconnected without waiting";
	case EP_PEER_REJECTED:
		return "the program there rejected it";
	case EP_CLOSED:
		return former == DAT_EP_STATE_DISCONNECT_PENDING
			       ? "this end disconnected gracefully"
			       : "the peer disconnected or exited";
	default:
		return "no reason was given";
	}
}

static void transit(struct ep *ep, enum ep_input input, const char *reason)
{
	const DAT_EP_STATE former = ep->state;
	const bool was_connected = ep_is_connected(ep);
	const struct transition *transition = transition_of(ep, input);
	DAT_EVENT_NUMBER event = transition->event;
	struct ia *ia = ep_ia(ep);

	if (!transition->allowed || transition->next == former)
		return;
	timer_stop(&ia->timers, &ep->attempt.timer);
	if (transition->next != DAT_EP_STATE_DISCONNECTED) {
		ep_set_state(ep, transition->next);
	} else {
		/* An end that overtakes a failure does not cancel it. */
		if (thread_cancel(ia, &ep->failure_task) && was_connected && event) {
			event = DAT_CONNECTION_EVENT_BROKEN;
			input = EP_FAILED;
			reason = ep->failure_reason;
		}

		const char *failure = enter_disconnected(ep);

		if (was_connected && input >= EP_CLOSED && failure) {
			event = DAT_CONNECTION_EVENT_BROKEN;
			reason = input == EP_FAILED && reason ? reason : failure;
		}
		reason = reason ? reason : usual_reason(former, input);
		observer_note_ending(ep, event, reason);
	}
	if (!event)
		return;

	DAT_EVENT_DATA data = { .connect_event_data = { ep, 0, ep->private_data } };

	if (event == DAT_CONNECTION_EVENT_ESTABLISHED ||
	    event == DAT_CONNECTION_EVENT_PEER_REJECTED)
		data.connect_event_data.private_data_size = (DAT_COUNT)ep->private_data_size;
	log_outcome(ep, event, reason);
	tally_outcome(ia, former, event);
	/* It tells an SRQ's owner that the EP will take no more buffers. */
	if (was_connected && ep->srq)
		ia_post_async(ia, DAT_ASYNC_ERROR_EP_BROKEN, ep, DAT_EP_TRANSFER_TO_ERROR);
	evd_post(ep->connect_evd, ep->connect_serial, event, &data);
}

void ep_apply(struct ep *ep, enum ep_input input)
{
	transit(ep, input, NULL);
}

void ep_report(struct ep *ep, enum ep_input input, const char *reason)
{
	/* Only a requester can tell the ways of failing apart. */
	if (ep->state != DAT_EP_STATE_ACTIVE_CONNECTION_PENDING && input > EP_ESTABLISHED &&
	    input < EP_CLOSED)
		input = EP_FAILED;
	if (input != EP_NO_LISTENER || !ep_retry_connect(ep))
		transit(ep, input, reason);
}

void ep_report_with_data(struct ep *ep, enum ep_input input, struct private_data data)
{
	if (ep->state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING)
		ep->private_data_size = private_data_copy(ep->private_data, data);
	ep_report(ep, input, NULL);
}

void ep_catch_up(struct ep *ep)
{
	if (ep->state == DAT_EP_STATE_COMPLETION_PENDING && !ep->datagrams &&
	    transport.ep_confirm_accept && transport.ep_confirm_accept(ep))
		transit(ep, EP_ESTABLISHED, NULL);
}

static void fail_now(struct task *task)
{
	struct ep *ep = container_of(task, struct ep, failure_task);

	ep_report(ep, EP_FAILED, ep->failure_reason);
}

void ep_fail_later(struct ep *ep, const char *lasting_reason)
{
	ep->failure_reason = lasting_reason;
	thread_defer(ep_ia(ep), &ep->failure_task, fail_now);
}
