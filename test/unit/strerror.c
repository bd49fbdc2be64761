// SPDX-License-Identifier: BSD-2-Clause
#include <string.h>

#include <dat2/dat_ib_extensions.h>

#include "test/unit/unit.h"

static bool reads(DAT_RETURN status, const char *type, const char *subtype)
{
	const char *major, *minor;

	return dat_strerror(status, &major, &minor) == DAT_SUCCESS &&
	       !strncmp(major, type, strlen(type)) && !strncmp(minor, subtype, strlen(subtype));
}

TEST(strerror, every_code_has_a_name)
{
	for (DAT_RETURN type = DAT_SUCCESS; type <= DAT_COMM_NOT_SUPPORTED; type += DAT_ABORT)
		for (DAT_RETURN subtype = 1; subtype <= DAT_THREAD_SAFETY_NOT_FOUND; subtype++)
			CU_ASSERT(reads(DAT_ERROR(type, subtype), "DAT_", "DAT_"));
	CU_ASSERT(reads(DAT_QUEUE_EMPTY, "DAT_QUEUE_EMPTY", ""));
	CU_ASSERT(reads(DAT_ERROR(DAT_NOT_IMPLEMENTED, DAT_INVALID_ARG10), "DAT_NOT_IMPLEMENTED",
			"DAT_INVALID_ARG10"));
}

TEST(strerror, unknown_codes_fail_but_print)
{
	const char *major = "", *minor = "";

	CU_ASSERT(DAT_GET_TYPE(dat_strerror(0x00ffffff, &major, &minor)) == DAT_INVALID_PARAMETER);
	CU_ASSERT(strstr(major, "unknown") && strstr(minor, "unknown"));
}

TEST(strerror, outputs_are_optional)
{
	const char *name = "";

	CU_ASSERT(dat_strerror(DAT_ABORT, NULL, NULL) == DAT_SUCCESS);
	CU_ASSERT(dat_strerror_extension((DAT_IB_RETURN)DAT_ABORT, &name) == DAT_SUCCESS);
	CU_ASSERT_STRING_EQUAL(name, "DAT_ABORT");
}
