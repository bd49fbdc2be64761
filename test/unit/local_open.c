// SPDX-License-Identifier: BSD-2-Clause
/* Opens the IA called "ia" through a libdat2 loaded with RTLD_LOCAL, and unloads it unclosed. */
#include <dlfcn.h>

#include <dat2/dat_registry.h>

int main(void)
{
	void *registry = dlopen(LIBRARIES "/libdat2.so.2", RTLD_NOW | RTLD_LOCAL);
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	if (!registry)
		return 2;

	const DAT_IA_OPENV_FUNC open_ia = (DAT_IA_OPENV_FUNC)dlsym(registry, "dat_ia_openv");

	return open_ia("ia", 8, &evd, &ia, 2, 0, DAT_FALSE) != DAT_SUCCESS || dlclose(registry);
}
