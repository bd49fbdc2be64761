/* SPDX-License-Identifier: BSD-2-Clause */
/* A program that must build without warnings, and run, as old C, new C and C++. */
#include <string.h>

#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

int main(void)
{
	DAT_OS_WAIT_PROXY_AGENT agent = DAT_OS_WAIT_PROXY_AGENT_NULL;
	DAT_IA_HANDLE ia = DAT_HANDLE_NULL;
	DAT_CNO_HANDLE cno;
	DAT_DTO_COOKIE cookie;
	const char *name;

	cookie.as_64 = 1;
	dat_strerror(dat_ia_open("any", 8, NULL, &ia), &name, NULL);
	return strcmp(name, "DAT_INVALID_PARAMETER") != 0 ||
	       DAT_GET_TYPE(dat_cno_create(ia, agent, &cno)) != DAT_INVALID_HANDLE ||
	       DAT_GET_TYPE(dat_ib_post_fetch_and_add(NULL, 1, NULL, cookie, NULL, 0)) !=
		       DAT_INVALID_HANDLE;
}
