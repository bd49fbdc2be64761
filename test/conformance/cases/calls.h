/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tables of calls with a bad handle or a bad argument share. */
#ifndef CONFORMANCE_CALLS_H
#define CONFORMANCE_CALLS_H

#include "test/conformance/cases/cases.h"

/* What a row rests on. */
#define PAGE(name) .page = #name
#define CITES(ids) .cites = (ids)
#define HEADER .level = HEADERS
#define ADVICE .level = ADVISED

/* Lets a row name the feature that its call needs. */
#define WITH(feature, call) (feature_require(s, feature), call)

/* Room for any call's outputs. */
static struct {
	DAT_HANDLE handle;
	DAT_COUNT count;
	DAT_CONN_QUAL qualifier;
	DAT_LMR_CONTEXT key;
	DAT_EVENT event;
	DAT_EP_STATE state;
	DAT_BOOLEAN idle;
	DAT_PZ_PARAM pz;
	DAT_LMR_PARAM lmr;
	DAT_EVD_PARAM evd;
	DAT_CNO_PARAM cno;
	DAT_EP_PARAM ep;
	DAT_PSP_PARAM psp;
	DAT_CR_PARAM cr;
	DAT_RMR_PARAM rmr;
	DAT_SRQ_PARAM srq;
	DAT_RSP_PARAM rsp;
	DAT_CSP_PARAM csp;
	DAT_LMR_TRIPLET local;
	DAT_RMR_TRIPLET remote;
	DAT_DTO_COOKIE cookie;
	DAT_COMM comm;
	DAT_FD fd;
} out;

static inline DAT_RETURN lmr_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_MEM_TYPE type,
				    void *address, DAT_VLEN length, DAT_LMR_HANDLE *lmr)
{
	return dat_lmr_create(ia, type, (DAT_REGION_DESCRIPTION){ .for_va = address }, length, pz,
			      DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, lmr, &out.key, NULL, NULL,
			      NULL);
}

static inline DAT_RETURN connect_to_listener(struct side *s, DAT_EP_HANDLE ep, DAT_COUNT size,
					     void *private_data)
{
	side_listen(s);
	return side_connect(s, ep, patience(), size, private_data);
}

static inline DAT_CR_HANDLE cr_new(struct side *s)
{
	return object_new(s, DAT_HANDLE_TYPE_CR);
}

static inline DAT_RETURN bind_on(struct side *s, DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr,
				 DAT_EP_HANDLE ep, unsigned int rights)
{
	DAT_LMR_TRIPLET range = segment(s->buffer, 0, 8);

	return dat_rmr_bind(rmr, lmr, &range, rights, DAT_VA_TYPE_VA, ep, out.cookie, 0, &out.key);
}

static inline DAT_RETURN srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_COUNT depth,
				    DAT_COUNT segments)
{
	return dat_srq_create(ia, pz, &(DAT_SRQ_ATTR){ depth, segments, 0 }, &out.handle);
}

#endif
