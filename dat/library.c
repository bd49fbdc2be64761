// SPDX-License-Identifier: BSD-2-Clause
#include "dat/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dat/common/compat.h"
#include "dat/common/log.h"

#define VERBS_LIBRARY "libdapple-verbs.so.2"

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

	return !library_origin(neighbour, directory) &&
	       snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX &&
	       !eaccess(path, F_OK);
}

/* Local, because DAPL 2.1.10's providers all export the same names. */
static void *open_library(const char *name)
{
	void *self = make_registry_global();
	char path[PATH_MAX];

	if (self && !strchr(name, '/') && find_beside(self, name, path))
		name = path;
	return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

/* The option that gives the verbs provider the wire of that library of DAPL's, or NULL. */
static const char *replacement_option(const char *name)
{
	static const struct {
		const char *stem, *option;
	} replaced[] = {
		{ "libdaplofa.so", "" },
		{ "libdaploscm.so", "replaces=scm " },
		{ "libdaploucm.so", "replaces=ucm " },
	};
	const char *file = file_name_of(name);

	for (size_t i = 0; i < ARRAY_SIZE(replaced); i++)
		if (!strncmp(file, replaced[i].stem, strlen(replaced[i].stem)))
			return replaced[i].option;
	return NULL;
}

/* A library that is there but broken is the administrator's to mend, and is not passed over. */
static bool is_absent(const char *name, const char *problem)
{
	static const char musl_prefix[] = "Error loading shared library ";

	if (strchr(name, '/'))
		return eaccess(name, F_OK) && errno == ENOENT;
	if (!strncmp(problem, musl_prefix, strlen(musl_prefix)))
		return strstr(problem, strerror(ENOENT)) && !strstr(problem, "(needed by ");
	/* The loader names a file that it has found by its path, and a missing dependency by
	 * itself. */
	return !strncmp(problem, name, strlen(name));
}

const char *library_load(struct library *library, const char *name)
{
	/* dlopen would copy a name of any length to the stack. */
	if (strlen(name) >= PATH_MAX)
		return "its name is too long";

	void *handle = open_library(name);

	library->option = "";
	if (!handle) {
		const char *problem = dlerror();

		library->option = replacement_option(name);
		if (!library->option || !is_absent(name, problem))
			return problem;
		log_info("%s is not installed; " VERBS_LIBRARY " takes its place", name);
		handle = open_library(VERBS_LIBRARY);
		if (!handle)
			return dlerror();
	}
	library->init = (DAT_PROVIDER_INIT_FUNC)dlsym(handle, DAT_PROVIDER_INIT_FUNC_STR);
	library->fini = (DAT_PROVIDER_FINI_FUNC)dlsym(handle, DAT_PROVIDER_FINI_FUNC_STR);
	library->is_ours = dlsym(handle, "dapple_provider_is_thread_safe");
	dlclose(handle);
	return NULL;
}

void library_init(const struct library *library, const DAT_PROVIDER_INFO *info,
		  const char *parameters)
{
	char *joined;

	if (!*library->option) {
		library->init(info, parameters);
	} else if (asprintf(&joined, "%s%s", library->option, parameters) >= 0) {
		library->init(info, joined);
		free(joined);
	} else {
		log_error("cannot register %s: %s", info->ia_name, strerror(ENOMEM));
	}
}
