// SPDX-License-Identifier: BSD-2-Clause
/* Making, failing and closing a link, whatever its carrier. */
#include "dapl/soft/soft.h"

#define EXIT_TIME (250 * MILLISECONDS)

void link_init(struct link *link, const struct link_ops *ops, struct soft_ia *sia)
{
	link->ops = ops;
	link->sia = sia;
	list_init(&link->unexpected);
	flow_init(&link->flow);
}

void link_attach(struct link *link, struct ep *ep)
{
	link->ep = ep;
	ep->carrier = link->ops->name;
	ep->peer_pid = link->peer_pid;
	link->cursor.request = queue_tail(&ep->requests);
	link->sent = link->cursor.request;
	link->fetch_limit = (uint32_t)MAX(ep->attr.max_rdma_read_out, 1);
	engine_adopt(link);

	/* A post of a receive may be looking. */
	ENGINE_SCOPE(link->engine);

	soft_ep(ep)->link = link;
}

void link_agree(struct link *link, uint32_t version)
{
	static const struct peer_traits traits[VERSIONS] = {
		[VERSION_EXTENDED] = { true, true, true, true },
		[VERSION_NOTICES] = { true, true, true, true },
	};

	link->version = MIN(version, VERSION_LATEST);
	link->peer = traits[link->version];
}

void link_establish(struct link *link, int error, struct private_data data)
{
	link->established = true;
	if (error)
		ep_report(link->ep, EP_FAILED, strerror(error));
	else
		ep_report_with_data(link->ep, EP_ESTABLISHED, data);
}

DAT_RETURN link_connect(struct ep *ep, struct private_data data)
{
	(void)data; /* the EP keeps it for as long as it is connecting */
	ep->remote = address_with_port(&ep->remote,
				       qualifier_to_port(ep->remote_qualifier, LOWEST_PORT));
	return soft_ia(ep_ia(ep))->options.shared_memory ? shm_connect(ep) : tcp_connect(ep, NULL);
}

DAT_RETURN link_accept(struct ep *ep, void *request, struct private_data data)
{
	struct link *link = request;

	link_attach(link, ep);

	ENGINE_SCOPE(link->engine);

	link->ops->accept(link, ep, data);
	return DAT_SUCCESS;
}

void link_reject(struct ia *ia, void *request, const struct private_data *data)
{
	uint8_t buffer[REJECTION_MAX];
	struct link *link = request;

	(void)ia;
	link->ops->reject(link, rejection_encode(buffer, data));
}

void link_drain(struct ep *ep)
{
	struct link *link = soft_ep(ep)->link;
	ENGINE_SCOPE(link->engine);

	life_apply(link, LIFE_DRAIN);
	life_review(link);
	link->ops->transmit(link);
}

uint32_t link_waiting_messages(struct ep *ep)
{
	const struct link *link = soft_ep(ep)->link;

	return link ? inbound_waiting_messages(link) : 0;
}

static void say_goodbye(struct link *link)
{
	if (link->established && !link->fault)
		link->ops->say_goodbye(link);
}

void link_close(struct ep *ep)
{
	struct link *link = soft_ep(ep)->link;

	if (!link)
		return;

	ENGINE_SCOPE(link->engine);

	link->life.state = LIFE_ENDED;
	say_goodbye(link);
	soft_ep(ep)->link = NULL;
	link->ep = NULL;
	life_close(link);
	engine_forget(link);
	/* A peer that takes no notices has to be told in some other way. */
	if (!link->fault && !link->flow.paced && !list_empty(&link->unexpected))
		link->fault = FAULT_NO_RECEIVE;
	inbound_discard(link);
	flow_close(link);
	reserve_free(&link->sia->reserve, link->responses);
	link->ops->close(link);
}

static struct link *held_link(struct soft_ep *sep, const bool is_held[ENGINES_MAX])
{
	const struct engine_pool *pool = &soft_ia(ep_ia(&sep->ep))->engines;

	return sep->link && is_held[engine_slot_of(sep->ep.requests.lock) - pool->slots] ? sep->link
											 : NULL;
}

/* Each link has its turn, as their peers may be waiting for each other. */
static bool all_may_go(struct ia *ia, const bool is_held[ENGINES_MAX], int64_t deadline)
{
	bool may_go = tcp_lingering_may_go(soft_ia(ia), deadline);

	list_for_each(struct soft_ep, sep, &ia->objects[DAT_HANDLE_TYPE_EP], ep.obj.link) {
		struct link *link = held_link(sep, is_held);

		if (link && link->established && link->ops->may_go)
			may_go &= link->ops->may_go(link, deadline);
	}
	return may_go;
}

/* The links stay as they are: other threads, and later destructors, may go on using them. */
void links_exiting(struct ia *ia)
{
	const int64_t deadline = clock_now() + EXIT_TIME;
	struct engine_pool *pool = &soft_ia(ia)->engines;
	bool is_held[ENGINES_MAX] = { false };

	soft_ia(ia)->reserve.exiting = this_thread();
	/* This thread may itself have one, if it exits from a signal handler. */
	for (unsigned i = 0; i < pool->started; i++)
		is_held[i] = lock_acquire_by(&pool->slots[i].lock.lock, deadline);
	list_for_each(struct soft_ep, sep, &ia->objects[DAT_HANDLE_TYPE_EP], ep.obj.link)
		if (held_link(sep, is_held))
			say_goodbye(sep->link);
	for (unsigned tries = 0; !all_may_go(ia, is_held, deadline); tries++)
		back_off(tries);
	for (unsigned i = 0; i < pool->started; i++)
		if (is_held[i])
			lock_release(&pool->slots[i].lock.lock);
	soft_ia(ia)->reserve.exiting = NULL;
}

static bool fence_link(struct link *link)
{
	return !link || !link->ops->fence || link->ops->fence(link);
}

bool links_fence(struct ia *ia, struct ep *ep)
{
	if (ep)
		return fence_link(soft_ep(ep)->link) && shm_fence_closed(soft_ia(ia), ep);
	list_for_each(struct soft_ep, sep, &ia->objects[DAT_HANDLE_TYPE_EP], ep.obj.link)
		if (!fence_link(sep->link))
			return false;
	return shm_fence_closed(soft_ia(ia), NULL);
}

void link_fail(struct link *link, enum fault fault)
{
	if (!link->fault)
		link->fault = fault;
	if (link->life.state == LIFE_ENDED)
		ep_fail_later(link->ep, fault_describe(link->fault));
	life_apply(link, LIFE_FAULT);
}

void link_refuse(struct link *link, enum fault fault, const struct fragment *culprit)
{
	if (link->fault)
		return;
	link->fault = fault;
	link->has_culprit = culprit != NULL;
	if (culprit)
		link->culprit = *culprit;
	if (link_is_mute(link) || !outbound_owes(link)) {
		link_fail(link, fault);
		return;
	}
	life_apply(link, LIFE_BAD_REQUEST);
	link->ops->transmit(link);
}

void link_hear_refusal(struct link *link, enum fault fault)
{
	const struct work_queue *requests = &link->ep->requests;
	struct work *work = queue_oldest(requests);
	const bool has_begun =
		queue_head(requests) != link->cursor.request || link->cursor.stage != STAGE_BETWEEN;

	if (has_begun && fault == FAULT_REMOTE_ACCESS && op_traits[work->op].remote)
		work->failure = DAT_DTO_ERR_REMOTE_ACCESS;
	else if (has_begun && fault == FAULT_REMOTE_RECEIVE && work->op == OP_SEND)
		work->failure = DAT_DTO_ERR_REMOTE_RESPONDER;
	link_fail(link, fault);
}
