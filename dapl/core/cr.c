// SPDX-License-Identifier: BSD-2-Clause
/* The passive side of a connection. */
#include "dapl/core/api.h"
#include "dapl/core/lookup.h"
#include "dapl/core/strict.h"
#include "dat/common/log.h"

static bool backlog_is_full(struct evd *evd)
{
	evd_lock(evd);
	const bool full = evd_count(evd) >= evd->length;

	evd_unlock(evd);
	return full;
}

static struct address_text describe(const struct ia *ia, const struct requester *requester)
{
	return address_text_with_pid(ia_describe_peer(ia, &requester->address), requester->pid);
}

static void note_peer(struct ep *ep, const struct cr *cr)
{
	ep->remote = cr->requester.address;
	ep->remote_qualifier = cr->requester.qualifier;
	ep->local_qualifier = cr->qualifier;
}

static DAT_RETURN make_own_ep(struct cr *cr)
{
	const DAT_IA_ATTR *limits = &cr->obj.ia->attr;
	DAT_EP_ATTR attr = ep_attr_default(cr->obj.ia);
	/* Where the wire carries only what the requester serves, it may well issue as many. */
	const uint32_t issued = cr->requester.reads_out ? cr->requester.reads_out
							: MAX(cr->requester.reads_in,
							      (uint32_t)attr.max_rdma_read_in);

	attr.max_rdma_read_in = (DAT_COUNT)MIN(issued, (uint32_t)limits->max_rdma_read_per_ep_in);
	if (cr->requester.reads_in)
		attr.max_rdma_read_out = (DAT_COUNT)MIN(cr->requester.reads_in,
							(uint32_t)limits->max_rdma_read_per_ep_out);
	if (cr->requester.datagrams)
		attr.service_type = SERVICE_TYPE_UD;
	return ep_new(cr->obj.ia, &(struct ep_links){ 0 }, NULL, &attr, &cr->ep);
}

static void announce(struct sp *sp, struct cr *cr)
{
	struct ia *ia = sp->obj.ia;
	struct event event = {
		.number = DAT_CONNECTION_REQUEST_EVENT,
		.data.cr_arrival_event_data = { .sp_handle.psp_handle = sp,
						.local_ia_address_ptr = &ia->address.any,
						.conn_qual = sp->qualifier,
						.cr_handle = cr },
	};

	if (cr->requester.datagrams) {
		event.number = DAT_IB_UD_CONNECTION_REQUEST_EVENT;
		event.has_more = true;
		event.extension_type = DAT_IB_UD_CONNECT_REQUEST;
	}
	evd_post_event(sp->evd, sp->evd->obj.serial, &event);
}

DAT_RETURN cr_arrive(struct sp *sp, void *connection, const struct requester *requester,
		     struct private_data data)
{
	struct ia *ia = sp->obj.ia;

	if (sp->spent)
		return BAD_STATE(EP_RESERVED);
	if (sp->ep && sp->ep->datagrams != requester->datagrams) {
		log_warn("%s: refusing %s: the RSP's EP is of another service type", ia_name(ia),
			 describe(ia, requester).text);
		return BAD_STATE(EP_RESERVED);
	}
	if (backlog_is_full(sp->evd)) {
		ia->tallies[TALLY_BACKLOG_FULL]++;
		log_warn(
			"%s: refusing %s: the EVD for qualifier %llu is full; make it longer or dequeue sooner",
			ia_name(ia), describe(ia, requester).text,
			(unsigned long long)sp->qualifier);
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEVD);
	}

	struct cr *cr = object_new(ia, DAT_HANDLE_TYPE_CR);
	DAT_RETURN ret = DAT_SUCCESS;
	DAT_HANDLE handle;

	if (!cr)
		return NO_MEMORY;
	cr->connection = connection;
	cr->qualifier = sp->qualifier;
	cr->requester = *requester;
	cr->private_data_size = private_data_copy(cr->private_data, data);
	cr->ep = sp->ep;
	if (sp->flags == DAT_PSP_PROVIDER_FLAG)
		ret = make_own_ep(cr);
	if (object_finish(&cr->obj, DAT_HANDLE_TYPE_CR, ret, &handle) != DAT_SUCCESS)
		return ret;
	sp->spent = sp->type == DAT_HANDLE_TYPE_RSP;
	if (cr->ep) {
		note_peer(cr->ep, cr);
		ep_apply(cr->ep, EP_REQUESTED);
	}
	announce(sp, cr);
	return DAT_SUCCESS;
}

/* For a request that was not accepted: its EP goes back to whoever made it. */
static void cr_destroy(struct cr *cr)
{
	if (cr->ep && cr->ep->state == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING) {
		ep_destroy(cr->ep);
	} else if (cr->ep) {
		ep_apply(cr->ep, EP_RELEASE);
		ep_forget_peer(cr->ep);
	}
	object_free(&cr->obj, DAT_HANDLE_TYPE_CR);
}

void cr_abandon(struct cr *cr)
{
	transport.reject(cr->obj.ia, cr->connection, NULL);
	cr_destroy(cr);
}

DAT_RETURN cr_query(DAT_CR_HANDLE cr_handle, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(cr_handle, DAT_HANDLE_TYPE_CR);
	struct cr *cr = cr_handle;

	if (!ia)
		return BAD_HANDLE(CR);
	if (!strict_allows_mask(ia, mask, DAT_CR_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);
	*out = (DAT_CR_PARAM){
		.remote_ia_address_ptr = &cr->requester.address.any,
		.remote_port_qual = cr->requester.qualifier,
		.private_data_size = (DAT_COUNT)cr->private_data_size,
		.private_data = cr->private_data,
		.local_ep_handle = cr->ep,
	};
	return DAT_SUCCESS;
}

DAT_RETURN cr_accept(DAT_CR_HANDLE cr_handle, DAT_EP_HANDLE ep_handle, DAT_COUNT size,
		     DAT_PVOID data)
{
	struct ia *ia LOCKED = ia_enter(cr_handle, DAT_HANDLE_TYPE_CR);
	struct cr *cr = cr_handle;

	if (!ia)
		return BAD_HANDLE(CR);

	struct ep *ep = ep_handle ? ep_handle : cr->ep;
	const enum ep_input input = cr->ep ? EP_ACCEPT_OWN : EP_ACCEPT;

	if (!object_belongs(ep, DAT_HANDLE_TYPE_EP, ia))
		return BAD_HANDLE(EP);
	if (cr->ep && ep != cr->ep)
		return BAD_ARGUMENT(2);
	if (ep->datagrams != cr->requester.datagrams) {
		log_error("%s: the request and the EP that is to accept it differ in service type",
			  ia_name(ia));
		return BAD_HANDLE(EP);
	}

	const struct private_data reply = { data, (size_t)size };
	const DAT_EP_STATE former = ep->state;
	DAT_RETURN ret = private_data_check(ia, size, data, 3);

	if (ret == DAT_SUCCESS)
		ret = ep_check(ep, input);
	if (ret != DAT_SUCCESS)
		return ret;
	if (!ep->pz)
		return BAD_STATE(EP_PZ);

	note_peer(ep, cr);
	ep_apply(ep, input);
	ep->private_data_size = 0;
	ret = ep->datagrams ? lookup_accept(ep, cr, reply)
			    : transport.ep_accept(ep, cr->connection, reply);
	if (ret != DAT_SUCCESS) {
		ep_set_state(ep, former);
		return ret;
	}
	ia->tallies[TALLY_ACCEPTED]++;
	object_free(&cr->obj, DAT_HANDLE_TYPE_CR);
	return DAT_SUCCESS;
}

DAT_RETURN cr_reject(DAT_CR_HANDLE cr_handle, DAT_COUNT size, DAT_PVOID data)
{
	struct ia *ia LOCKED = ia_enter(cr_handle, DAT_HANDLE_TYPE_CR);
	struct cr *cr = cr_handle;

	if (!ia)
		return BAD_HANDLE(CR);

	const DAT_RETURN ret = private_data_check(ia, size, data, 2);

	if (ret != DAT_SUCCESS)
		return ret;
	transport.reject(ia, cr->connection, &(struct private_data){ data, (size_t)size });
	ia->tallies[TALLY_REJECTED]++;
	cr_destroy(cr);
	return DAT_SUCCESS;
}

DAT_RETURN cr_handoff(DAT_CR_HANDLE cr_handle, DAT_CONN_QUAL qualifier)
{
	struct ia *ia LOCKED = ia_enter(cr_handle, DAT_HANDLE_TYPE_CR);
	struct cr *cr = cr_handle;

	if (!ia)
		return BAD_HANDLE(CR);

	struct sp *sp = sp_find(ia, qualifier);

	if (!sp || sp->spent)
		return BAD_ARGUMENT(2);

	const DAT_RETURN ret =
		cr_arrive(sp, cr->connection, &cr->requester,
			  (struct private_data){ cr->private_data, cr->private_data_size });

	if (ret == DAT_SUCCESS)
		cr_destroy(cr);
	return ret;
}
