/* SPDX-License-Identifier: BSD-2-Clause */
/* For a tool that cannot go on after a call has failed. */
#ifndef TEST_TOOLS_SUPPORT_MUST_H
#define TEST_TOOLS_SUPPORT_MUST_H

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "test/tools/support/describe.h"

#define must(call) require_success(call, #call)

static inline void require_success(DAT_RETURN status, const char *call)
{
	if (__builtin_expect(status != DAT_SUCCESS, 0))
		errx(EXIT_FAILURE, "%.*s: %s", (int)strcspn(call, "("), call,
		     describe_status(status).text);
}

#endif
