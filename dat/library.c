// SPDX-License-Identifier: BSD-2-Clause
#include "dat/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/*
 * DAPL 2.1.10's providers call the registry without linking it, so its symbols must be global even
 * if the program loaded it with RTLD_LOCAL. Returns libdat2's handle, or NULL.
 */
static void *make_registry_global(void)
{
	static void *self; /* under the registry lock */
	Dl_info info;

	if (!self && dladdr(&self, &info))
		self = dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
	return self;
}

static bool find_beside(void *neighbour, const char *name, char path[static PATH_MAX])
{
	char directory[PATH_MAX];

	return !dlinfo(neighbour, RTLD_DI_ORIGIN, directory) &&
	       snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX &&
	       !eaccess(path, F_OK);
}

const char *library_load(struct library *library, const char *name)
{
	void *self = make_registry_global();
	char path[PATH_MAX];

	/* dlopen would copy a name of any length to the stack. */
	if (strlen(name) >= PATH_MAX)
		return "its name is too long";
	if (self && !strchr(name, '/') && find_beside(self, name, path))
		name = path;

	/* Local, because DAPL 2.1.10's providers all export the same names. */
	void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

	if (!handle)
		return dlerror();
	library->init = (DAT_PROVIDER_INIT_FUNC)dlsym(handle, DAT_PROVIDER_INIT_FUNC_STR);
	library->fini = (DAT_PROVIDER_FINI_FUNC)dlsym(handle, DAT_PROVIDER_FINI_FUNC_STR);
	library->is_ours = dlsym(handle, "dapple_provider_is_thread_safe");
	dlclose(handle);
	return NULL;
}
