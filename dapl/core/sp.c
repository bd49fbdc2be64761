// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/sp.h"

#include "dapl/core/api.h"
#include "dapl/core/strict.h"
#include "dat/common/log.h"

struct sp *sp_find(const struct ia *ia, DAT_CONN_QUAL qualifier)
{
	static const DAT_HANDLE_TYPE types[] = { DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP,
						 DAT_HANDLE_TYPE_CSP };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		list_for_each(struct sp, sp, &ia->objects[types[i]], obj.link)
			if (sp->qualifier == qualifier)
				return sp;
	return NULL;
}

/* On iWARP, a port that rdma_cm finds free may be taken by a TCP socket. */
static DAT_RETURN listen_anywhere(struct sp *sp)
{
	enum {
		TRIES = 64
	};

	for (int tries = 0; tries < TRIES; tries++) {
		const DAT_RETURN ret = transport.sp_listen(sp);

		if (DAT_GET_TYPE(ret) != DAT_CONN_QUAL_IN_USE)
			return ret;
	}
	return DAT_ERROR(DAT_CONN_QUAL_UNAVAILABLE, DAT_NO_SUBTYPE);
}

/* Listens at *qualifier or, if any will do, sets it. */
static DAT_RETURN sp_new(struct ia *ia, DAT_HANDLE_TYPE type, DAT_CONN_QUAL *qualifier, bool any,
			 struct evd *evd, DAT_HANDLE *out)
{
	if (!object_belongs(evd, DAT_HANDLE_TYPE_EVD, ia) || !(evd->flags & DAT_EVD_CR_FLAG))
		return BAD_HANDLE(EVD_CR);
	if (!out)
		return BAD_ARGUMENT(5);

	struct sp *sp = object_new(ia, type);

	if (!sp)
		return NO_MEMORY;
	sp->type = type;
	sp->evd = evd;
	sp->any = any;
	sp->qualifier = any ? 0 : *qualifier;

	DAT_RETURN ret = any ? listen_anywhere(sp) : transport.sp_listen(sp);

	if (ret == DAT_SUCCESS) {
		*qualifier = sp->qualifier;
		evd->users++;
		ia->tallies[TALLY_PUBLIC_ANY] += any && type == DAT_HANDLE_TYPE_PSP;
	}
	return object_finish(&sp->obj, type, ret, out);
}

void sp_destroy(struct sp *sp)
{
	transport.sp_close(sp);
	if (sp->ep && !sp->spent)
		ep_apply(sp->ep, EP_RELEASE);
	sp->evd->users--;
	object_free(&sp->obj, sp->type);
}

static DAT_RETURN sp_free(DAT_HANDLE handle, DAT_HANDLE_TYPE type, DAT_RETURN bad_handle)
{
	struct ia *ia LOCKED = ia_enter(handle, type);

	if (!ia)
		return bad_handle;
	sp_destroy(handle);
	return DAT_SUCCESS;
}

static DAT_RETURN create_public(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL *qualifier, bool any,
				DAT_EVD_HANDLE evd_handle, DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	if (!qualifier)
		return BAD_ARGUMENT(2);
	if (flags != DAT_PSP_CONSUMER_FLAG && flags != DAT_PSP_PROVIDER_FLAG)
		return BAD_ARGUMENT(4);

	const DAT_RETURN ret = sp_new(ia, DAT_HANDLE_TYPE_PSP, qualifier, any, evd_handle, out);

	if (ret == DAT_SUCCESS)
		((struct sp *)*out)->flags = flags;
	return ret;
}

DAT_RETURN psp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd_handle,
		      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *out)
{
	return create_public(ia_handle, &qualifier, false, evd_handle, flags, out);
}

DAT_RETURN psp_create_any(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL *qualifier,
			  DAT_EVD_HANDLE evd_handle, DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *out)
{
	return create_public(ia_handle, qualifier, true, evd_handle, flags, out);
}

DAT_RETURN psp_query(DAT_PSP_HANDLE psp_handle, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(psp_handle, DAT_HANDLE_TYPE_PSP);
	const struct sp *sp = psp_handle;

	if (!ia)
		return BAD_HANDLE(PSP);
	if (!strict_allows_mask(ia, mask, DAT_PSP_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);
	*out = (DAT_PSP_PARAM){ ia_public_handle(ia), sp->qualifier, sp->evd, sp->flags };
	return DAT_SUCCESS;
}

DAT_RETURN psp_free(DAT_PSP_HANDLE psp_handle)
{
	return sp_free(psp_handle, DAT_HANDLE_TYPE_PSP, BAD_HANDLE(PSP));
}

DAT_RETURN rsp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep_handle,
		      DAT_EVD_HANDLE evd_handle, DAT_RSP_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	if (ep_handle && !object_belongs(ep_handle, DAT_HANDLE_TYPE_EP, ia))
		return BAD_HANDLE(EP);

	DAT_RETURN ret = ep_handle ? ep_check(ep_handle, EP_RESERVE) : DAT_SUCCESS;

	if (ret == DAT_SUCCESS)
		ret = sp_new(ia, DAT_HANDLE_TYPE_RSP, &qualifier, false, evd_handle, out);
	if (ret != DAT_SUCCESS)
		return ret;

	struct sp *sp = *out;

	sp->ep = ep_handle;
	/* The provider's EP comes with the request, in the one state that lets it be given a PZ. */
	sp->flags = sp->ep ? DAT_PSP_CONSUMER_FLAG : DAT_PSP_PROVIDER_FLAG;
	if (sp->ep)
		ep_apply(sp->ep, EP_RESERVE);
	return DAT_SUCCESS;
}

DAT_RETURN rsp_query(DAT_RSP_HANDLE rsp_handle, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(rsp_handle, DAT_HANDLE_TYPE_RSP);
	const struct sp *sp = rsp_handle;

	if (!ia)
		return BAD_HANDLE(RSP);
	if (!strict_allows_mask(ia, mask, DAT_RSP_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);
	*out = (DAT_RSP_PARAM){ ia_public_handle(ia), sp->qualifier, sp->evd, sp->ep };
	return DAT_SUCCESS;
}

DAT_RETURN rsp_free(DAT_RSP_HANDLE rsp_handle)
{
	return sp_free(rsp_handle, DAT_HANDLE_TYPE_RSP, BAD_HANDLE(RSP));
}

/* A CSP is named as a socket is: the port of its address is its qualifier, and 0 means any. */
DAT_RETURN csp_create(DAT_IA_HANDLE ia_handle, DAT_COMM *comm, DAT_IA_ADDRESS_PTR address,
		      DAT_EVD_HANDLE evd_handle, DAT_CSP_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);
	union address given;

	if (!ia)
		return BAD_HANDLE(IA);
	if (!comm)
		return BAD_ARGUMENT(2);
	if (!address)
		return BAD_ARGUMENT(3);
	if (comm->domain != ia->address.any.sa_family || comm->type != SOCK_STREAM ||
	    (comm->protocol && comm->protocol != IPPROTO_TCP)) {
		log_error("%s: a CSP must be for TCP streams in the family of the IA's address, %s",
			  ia_name(ia),
			  ia->address.any.sa_family == AF_INET ? "AF_INET" : "AF_INET6");
		return DAT_ERROR(DAT_COMM_NOT_SUPPORTED, DAT_NO_SUBTYPE);
	}
	if (address->sa_family != comm->domain || !address_set(&given, address) ||
	    !(address_is_wildcard(&given) || address_same_host(&given, &ia->address)))
		return BAD_ADDRESS(UNSUPPORTED);

	DAT_CONN_QUAL port = address_port(&given);
	const DAT_RETURN ret = sp_new(ia, DAT_HANDLE_TYPE_CSP, &port, !port, evd_handle, out);

	if (DAT_GET_TYPE(ret) == DAT_CONN_QUAL_IN_USE)
		return DAT_ERROR(DAT_PORT_IN_USE, DAT_NO_SUBTYPE);
	if (ret != DAT_SUCCESS)
		return ret;

	struct sp *sp = *out;

	sp->comm = *comm;
	sp->csp_address = address_with_port(&ia->address, (uint16_t)port);
	return DAT_SUCCESS;
}

DAT_RETURN csp_query(DAT_CSP_HANDLE csp_handle, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(csp_handle, DAT_HANDLE_TYPE_CSP);
	struct sp *sp = csp_handle;

	if (!ia)
		return BAD_HANDLE(CSP);
	if (!strict_allows_mask(ia, mask, DAT_CSP_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);
	*out = (DAT_CSP_PARAM){ ia_public_handle(ia), &sp->comm, &sp->csp_address.any, sp->evd };
	return DAT_SUCCESS;
}

DAT_RETURN csp_free(DAT_CSP_HANDLE csp_handle)
{
	return sp_free(csp_handle, DAT_HANDLE_TYPE_CSP, BAD_HANDLE(CSP));
}
