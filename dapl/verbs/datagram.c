// SPDX-License-Identifier: BSD-2-Clause
/* UD QPs, and the sending of datagrams. */
#include "dapl/core/post.h"
#include "dapl/verbs/verbs.h"
#include "dat/common/log.h"

int datagram_qp_start(const struct verbs_ia *via, struct ibv_qp *handle)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = via->port,
		.pkey_index = via->pkey_index,
		.qkey = DATAGRAM_QKEY,
		.sq_psn = 1,
	};
	int error = ibv_modify_qp(handle, &attr,
				  IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY);

	attr.qp_state = IBV_QPS_RTR;
	if (!error)
		error = ibv_modify_qp(handle, &attr, IBV_QP_STATE);
	attr.qp_state = IBV_QPS_RTS;
	return error ? error : ibv_modify_qp(handle, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

/* Programs free an EP straight after their last send, and expect that to leave. */
void datagram_close(struct verbs_ep *vep)
{
	if (!verbs_ia(ep_ia(&vep->ep))->cause_of_death)
		marker_await_datagrams(vep);
	qp_stop(vep);
	qp_detach(vep, true);
	ah_release_all(vep);
}

static DAT_RETURN unknown_handle(const struct ep *ep)
{
	log_error("%s: cannot send: that address handle has been freed, or is not of this EP's PZ",
		  ia_name(ep_ia(ep)));
	return BAD_ARGUMENT(4);
}

/* For the EP's first send by a handle that none of its own lookups gave. */
static DAT_RETURN admit(struct ep *ep, struct ibv_ah *handle)
{
	struct ia *ia LOCKED = ia_enter(ep, DAT_HANDLE_TYPE_EP);
	struct verbs_ep *vep = verbs_ep(ep);

	if (!ia || !ep->datagrams)
		return BAD_HANDLE(EP);

	DAT_RETURN ret = ep_check(ep, EP_ESTABLISHED);

	if (ret == DAT_SUCCESS)
		ret = ah_borrow(vep, handle);
	if (DAT_GET_TYPE(ret) == DAT_INVALID_PARAMETER)
		return unknown_handle(ep);
	if (ret == DAT_SUCCESS && !vep->qp) {
		ret = qp_create(vep);
		if (ret != DAT_SUCCESS) {
			ep_lock_queues(ep);
			ah_release_all(vep);
			ep_unlock_queues(ep);
		}
	}
	if (ret == DAT_SUCCESS)
		ep_apply(ep, EP_ESTABLISHED);
	return ret;
}

/* True with the request queue locked. What post_locked() will refuse or flush needs no handle. */
static bool lock_for_send(struct ep *ep, struct ibv_ah *handle)
{
	lock_acquire(&ep->requests.own_lock);
	if (!ep->datagrams || ep->state == DAT_EP_STATE_DISCONNECTED ||
	    (ep->state == DAT_EP_STATE_CONNECTED && ah_claim_for_post(verbs_ep(ep), handle)))
		return true;
	lock_release(&ep->requests.own_lock);
	return false;
}

DAT_RETURN datagram_post(struct ep *ep, const struct request *request)
{
	struct ibv_ah *handle = request->destination->ah;

	if (!lock_for_send(ep, handle)) {
		const DAT_RETURN ret = admit(ep, handle);

		if (ret != DAT_SUCCESS)
			return ret;
		if (!lock_for_send(ep, handle))
			return unknown_handle(ep);
	}
	return post_locked(ep, request);
}
