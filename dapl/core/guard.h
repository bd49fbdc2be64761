/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What stands between a consumer and the transport's data path when the IA is strict or traced.
 * Other entries keep the transport's own functions in their table, and pay nothing.
 */
#ifndef DAPL_CORE_GUARD_H
#define DAPL_CORE_GUARD_H

#include "dapl/core/post.h"

void guard_posts(DAT_PROVIDER *table);
/* As transport.post_request, for the requests that have no entry of their own in the table. */
DAT_RETURN post_checked(struct ep *ep, const struct request *request);

#endif
